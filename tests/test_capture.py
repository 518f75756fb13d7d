import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from measure_capture import aligned_errors
from PIL import Image

from motionctrl import MotionCtrlError, load_clip, preview, save_clip
from motionctrl.capture import capture_all, capture_span, find_people, footage, solving, training, video_words
from motionctrl.capture.blazepose import Region, Sighting
from motionctrl.capture.download import pose_models
from motionctrl.capture.footage import CutFinder, read_frames
from motionctrl.capture.landmarks import CARRIERS, HIPS, LEGS, SITES
from motionctrl.capture.lifter import WEIGHTS, Lifter, body_points
from motionctrl.capture.people import Span, chosen_span, people_among
from motionctrl.capture.posture import BOTH_LEGS, as_tall_as, on_its_seat
from motionctrl.capture.viewing import view_of
from motionctrl.cli import main
from motionctrl.core import rotations as rot
from motionctrl.core.contacts import foot_contacts
from motionctrl.core.reach import reach
from motionctrl.core.seams import held
from motionctrl.core.skeleton import FEET
from motionctrl.evaluation.quality import foot_heights, mean_slide
from motionctrl.importing.sheets import sheets_of
from motionctrl.importing.sources import Piece

GREY = Image.new("RGB", (64, 48), "grey")


def write_video(path, pictures, times=None, rotation=0, tags=None, options=None, reordered=False):
    with av.open(str(path), "w", options=options or {}) as container:
        container.metadata.update(tags or {})
        coding = {"preset": "ultrafast", "crf": "16", "bf": "3" if reordered else "0"}
        stream = container.add_stream("libx264", rate=20, options=coding)
        stream.cctx.width, stream.cctx.height = pictures[0].size
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(rotation)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = (
                round(1000 * (times[number] if times else number / 20)),
                Fraction(1, 1000),
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def truth(walk):
    return walk[30:80]


@pytest.fixture(scope="module")
def pictures(truth):
    return list(preview.pictures(truth, 256))


@pytest.fixture(scope="module")
def span(truth):
    """What a faultless estimator would see of the walk, from a still camera at its side."""
    points = (sites_of(truth) - [0, 1, truth.pelvis[:, 2].mean()]) @ [[0, 0, 1], [0, 1, 0], [-1, 0, 0]]
    pixels = 480 + 270j + 800 * (points[..., 0] - 1j * points[..., 1]) / (5 - points[..., 2])
    sightings = {
        frame / 20: Sighting(
            pixels[frame],
            points[frame] - points[frame, HIPS].mean(0),
            np.ones(len(SITES)),
            np.full((3, 3), 0.6),
            0.6,
            Region(pixels[frame, HIPS].mean(), 380),
        )
        for frame in range(len(truth))
    }
    return Span(0, (960, 540), 1.0, sightings)


def sites_of(clip):
    return clip.positions[:, CARRIERS] + (clip.world_matrices[:, CARRIERS] @ SITES[..., None])[..., 0]


def altered(span, keep=lambda time: True, delay=0.0, shot=0, **fields):
    """The span's sightings, with each field of theirs passed through a function."""
    sightings = {
        time + delay: replace(seen, **{name: change(getattr(seen, name)) for name, change in fields.items()})
        for time, seen in span.sightings.items()
        if keep(time)
    }
    return replace(span, shot=shot, sightings=sightings)


def test_a_sideways_video_at_a_varying_rate_comes_back(engine, pictures, truth, tmp_path):
    kept = [*range(20), *range(21, 50, 2)]
    sideways = [pictures[frame].rotate(90) for frame in kept]
    [person] = find_people(write_video(tmp_path / "a.mp4", sideways, [frame / 20 for frame in kept], -90))
    [span] = person.spans
    clip = capture_span(engine, span)
    assert clip.fps == 20 and len(kept) < len(clip) <= len(truth)
    assert aligned_errors(clip.positions, truth[round(span.start * 20) :][: len(clip)].positions).mean() < 80
    assert np.median(clip.world_matrices[:, 0, 1, 1]) > 0.9


def test_a_walk_travels_from_the_origin_on_planted_feet(engine, span, truth):
    clip = capture_span(engine, span)
    assert aligned_errors(clip.positions, truth.positions).mean() < 40
    assert clip.world_matrices[:, 0, 1, 1].min() > 0.9
    assert clip.pelvis[0, ::2] == pytest.approx(0, abs=1e-6)
    assert clip.pelvis[-1, 2] == pytest.approx(truth.pelvis[-1, 2] - truth.pelvis[0, 2], rel=0.2)
    assert mean_slide(clip) < 5 and abs(np.median(foot_heights(clip).min(1))) < 0.02


def test_a_short_gap_is_filled(engine, span):
    halves = [altered(span, lambda time: time < 0.9), altered(span, lambda time: time > 1.5)]
    [person] = people_among(halves, Path("a.mp4"))
    [joined] = person.spans
    clip = capture_span(engine, joined)
    assert len(clip) == round(span.seconds * 20)
    assert np.linalg.norm(np.diff(clip.positions, axis=0), axis=-1).max() < 0.35
    assert not np.allclose(clip.rotations[24], capture_span(engine, joined, seed=1).rotations[24])


def test_windows_meet(engine, span, monkeypatch):
    whole = capture_span(engine, span)
    monkeypatch.setattr(solving, "WINDOW", 30)
    assert aligned_errors(capture_span(engine, span).positions, whole.positions).max() < 20


def test_a_leg_of_the_wrong_colour_is_not_followed(span):
    def astray(pixels):
        return pixels + 60 * np.isin(np.arange(len(pixels)), LEGS[:4])

    standing = replace(span, sightings=dict.fromkeys(span.sightings, span.last))
    wrong = altered(standing, lambda t: 0.4 < t < 0.9, pixels=astray, colours=lambda c: c * np.c_[[1, 0, 1]])
    mixed = replace(span, sightings=standing.sightings | wrong.sightings)
    assert np.allclose(view_of(mixed, 30).points, view_of(standing, 30).points, atol=1e-5)


def test_a_moment_of_facing_backwards_is_dropped(span):
    flipped = altered(span, lambda time: 1 < time < 1.2, metres=lambda metres: metres * [-1, 1, -1])
    track = replace(span, sightings=span.sightings | flipped.sightings)
    [person] = people_among([track], Path("a.mp4"))
    assert flipped.sightings and set(person.spans[0].sightings) == set(span.sightings) - set(
        flipped.sightings
    )


def test_shots_make_spans_of_one_person_and_other_clothes_make_another(span):
    tracks = [altered(span, lambda time: time < 1.5), altered(span, delay=1.6, shot=1)]
    people = people_among(tracks, Path("a.mp4"))
    longest, [note] = chosen_span(people, None, None)
    assert longest.shot == 1 and "2 spans" in note and "--span" in note
    assert chosen_span(people, 1, 1)[0].shot == 0
    for numbers in ((2, None), (0, None), (1, 3)):
        with pytest.raises(MotionCtrlError, match="choose with"):
            chosen_span(people, *numbers)
    stranger = altered(span, delay=5, shot=2, colours=lambda colours: colours / 4)
    assert len(people_among([*tracks, stranger], Path("a.mp4"))) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"keep": lambda time: time < 0.5}, "never in clear view"),
        ({"visibility": np.zeros_like}, "hidden"),
        ({"sharpness": lambda sharpness: sharpness / 3}, "blurred"),
    ],
)
def test_unusable_tracks_name_their_cause(span, change, cause):
    with pytest.raises(MotionCtrlError, match=cause):
        people_among([altered(span, **change)], Path("a.mp4"))


def test_a_cut_is_told_from_motion(pictures):
    finder, shots = (
        CutFinder(),
        [*pictures[:10], *(picture.point(lambda v: v // 2) for picture in pictures[:5])],
    )
    assert [number for number, picture in enumerate(shots) if finder.is_cut(picture)] == [10]


def test_a_photo_of_two_people_needs_a_choice(engine, pictures, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("motionctrl.cli.inputs.load_engine", lambda options: engine)
    pair, tags = Image.new("RGB", (512, 256)), Image.Exif()
    for left, frame in ((0, 0), (256, 5)):
        pair.paste(pictures[frame], (left, 0))
    tags[0x0112] = 6  # shown turned clockwise
    pair.rotate(90, expand=True).save(photo := tmp_path / "pair.png", exif=tags)
    command = ["capture", str(photo), "-o", str(output := tmp_path / "pose.npz")]
    assert main(command) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "1: left; 2: right" in line and not output.exists()
    assert main([*command, "--person", "2", "--progress", "--fps", "60"]) == 0
    assert "progress 1.00\n" in capsys.readouterr().out
    pose = load_clip(output)
    assert len(pose) == 1 and abs(foot_heights(pose).min()) < 0.03
    assert main([*command, "--person", "1"]) == 1
    assert "already exists" in capsys.readouterr().err


def test_bad_files_name_their_cause(engine, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (40, 48, 64, 3), dtype=np.uint8)
    frames = list(map(Image.fromarray, noise))
    streamed = write_video(tmp_path / "a.mp4", frames, options={"movflags": "faststart"}).read_bytes()
    matroska = write_video(tmp_path / "a.mkv", frames).read_bytes()
    plain = write_video(tmp_path / "nobody.mp4", [GREY] * 5).read_bytes()
    write_video(tmp_path / "a.ts", [GREY] * 5)
    files = {
        "nobody.mp4": (plain, "Nobody"),
        "headless.mp4": (plain[: len(plain) // 2], "cut off"),
        "short.mp4": (streamed[: len(streamed) // 2], "cut off"),
        "short.mkv": (matroska[: len(matroska) // 2], "cut off"),
        "codec.mp4": (plain.replace(b"avc1", b"zzzz"), "unknown codec"),
        "phone.heic": (plain, "JPEG"),
        "empty.mp4": (b"", "empty"),
        "text.jpg": (b"words", "not a photo"),
        "list.mp4": (b"ffconcat version 1.0\nfile nobody.mp4\n", "not a video"),
        "list.m3u8": (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n", "not a video"),
        "long.mp4": (write_video(tmp_path / "b.mp4", [GREY] * 2, [0, 1300]).read_bytes(), "longer than"),
    }
    for name, (content, cause) in files.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(MotionCtrlError, match=f"{name}.* {cause}|{cause} .*{name}"):
            capture_all(engine, tmp_path / name)
    with pytest.raises(MotionCtrlError, match="no such file"):
        capture_all(engine, tmp_path / "absent.mp4")


def test_fast_video_is_thinned_and_tags_are_read(tmp_path):
    tags = {"title": "Tango", "comment": "première", "keywords": "dance"}
    path = write_video(tmp_path / "a.mp4", [GREY] * 60, [frame / 60 for frame in range(60)], tags=tags)
    assert [frame.time for frame in read_frames(path)] == pytest.approx(np.arange(20) / 20, abs=0.002)
    assert set(video_words(path).split()) == set(tags.values())
    path.write_bytes(path.read_bytes().replace(b"Tango", b"Tang\xf6"))  # not UTF-8
    assert "dance" in video_words(path).encode().decode()


@pytest.mark.parametrize("suffix", [".avi", ".wmv", ".mkv"])
def test_frames_that_are_stored_out_of_order_all_come_in_order(tmp_path, suffix):
    shades = [Image.new("RGB", (64, 48), (40 + 4 * number,) * 3) for number in range(40)]
    frames = list(read_frames(write_video(tmp_path / f"a{suffix}", shades, reordered=True)))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / 20, abs=0.002)
    assert [frame.picture.getpixel((9, 9))[1] for frame in frames] == pytest.approx(range(40, 200, 4), abs=3)


def test_the_sheets_of_overlapping_pieces_come_from_one_pass(truth, tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", [Image.new("RGB", (64, 64), (3 * n,) * 3) for n in range(80)])
    passes = []
    monkeypatch.setattr(footage, "read_frames", lambda path: passes.append(path) or read_frames(path))
    sheets = sheets_of([Piece(truth[:40], 2.0), Piece(truth[:40], 0.5), Piece(truth[:40], 3.0)], path)
    shown = np.array([np.asarray(sheet)[128::256, 128::256, 1].ravel() / 3 for sheet in sheets])
    assert shown == pytest.approx(np.array([[45, 55, 65, 75], [15, 25, 35, 45], [65, 75, 79, 79]]), abs=1.1)
    assert len(passes) == 1


def test_a_seated_body_stays_on_its_seat_and_a_squatting_one_is_free(engine):
    seated = held(engine.generate("sits down", seed=1)[-1:], 80)
    bump = np.sin(np.clip(np.arange(80) - 25, 0, 30) * np.pi / 30)[:, None] ** 2
    rotations = seated.rotations.copy()
    rotations[:, 3] = rot.multiply(rotations[:, 3], rot.axis_angle_to_quaternion(bump * [1.3, 0, 0]))
    ankles = {leg: seated.positions[:, leg.end] for leg in BOTH_LEGS}
    drifting = reach(seated.posed(rotations, seated.pelvis + bump * [0, 0.12, 0.1]), ankles)
    steadied = on_its_seat(drifting)
    assert abs(steadied.pelvis - seated.pelvis).max() < 0.02
    assert abs(steadied.positions[:, FEET] - drifting.positions[:, FEET]).max() < 0.005
    squats = engine.generate("does squats", seconds=5, seed=1)
    assert abs(on_its_seat(squats).pelvis - squats.pelvis).max() < 0.02 and np.ptp(squats.pelvis[:, 1]) > 0.2


def test_a_body_that_planting_sank_stands_up_again_on_the_same_feet(truth):
    contacts = foot_contacts(truth).astype(float)
    ankles = {leg: truth.positions[:, leg.end] for leg in BOTH_LEGS}
    raised = as_tall_as(
        reach(truth.posed(truth.rotations, truth.pelvis - [0, 0.04, 0]), ankles), truth, contacts
    )
    assert abs(raised.pelvis - truth.pelvis)[:, 1].mean() < 0.012
    assert np.linalg.norm(raised.positions - truth.positions, axis=-1)[:, FEET][contacts > 0].max() < 0.01


def test_a_download_with_another_checksum_is_refused(tmp_path):
    (package := tmp_path / "pose.tgz").write_bytes(b"something else")
    with pytest.raises(MotionCtrlError, match="checksum"):
        pose_models(tmp_path / "models", package.as_uri())
    assert not (tmp_path / "models").exists()


def test_a_missing_extra_says_how_to_install_it():
    code = (
        "import sys; sys.modules['av'] = None; from motionctrl.cli import main; sys.exit(main(['capture']))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "motionctrl[capture]" in done.stderr


def test_training_examples_agree_with_the_skeleton(walk, tmp_path):
    torch.manual_seed(0)
    joints, marks = body_points(torch.tensor(walk.world_matrices, dtype=torch.float32))
    assert np.allclose(joints.numpy() + walk.pelvis[:, None], walk.positions, atol=1e-5)
    assert np.allclose(marks.numpy() + walk.pelvis[:, None], sites_of(walk), atol=1e-5)
    (tmp_path / "captions.jsonl").touch()
    (tmp_path / "clips.tsv").write_text("clip\ttitle\tsplit\nwalk\twalk\ttrain\n")
    save_clip(walk, tmp_path / "motions" / "walk.npz")
    features, answer = training.example(training.Motions(tmp_path, "train"))
    assert body_points(Lifter.load(WEIGHTS)(features).turns - answer.turns)[0].norm(dim=-1).mean() < 0.07
