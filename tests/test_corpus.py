import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from sandbox import BLENDER_PYTHON, ROOT

from motionctrl import MotionCtrl, MotionCtrlError, load_clip, save_clip
from motionctrl.cli import main
from motionctrl.core import rotations as rot
from motionctrl.core.clip import concatenate
from motionctrl.core.placement import headings
from motionctrl.data.corpus import read_corpus
from motionctrl.importing.sources import read_pieces
from motionctrl.importing.store import Store

SAMPLES = ROOT.parent / "shared" / "samples"


def distance(first, second):
    """Mean metres a joint, root path aside."""
    count = min(len(first), len(second))
    ours, theirs = (
        rot.rotate(rot.about_y(-headings(clip))[:, None], clip.positions - clip.pelvis[:, None] * [1, 0, 1])[
            :count
        ]
        for clip in (first, second)
    )
    return np.linalg.norm(ours - theirs, axis=-1).mean()


@pytest.fixture
def bvh(walk, tmp_path):
    save_clip(walk.resampled(60), tmp_path / "walk.bvh")
    return (tmp_path / "walk.bvh").read_text()


def with_motion(text, change):
    header, _, rows = re.split(r"(?<=Frame Time: \d\.\d{8})(\n)", text)
    lines = [" ".join(f"{value:.5f}" for value in row) for row in change(np.loadtxt(rows.splitlines()))]
    return "\n".join([header, *lines])


def in_inches(text):
    text = re.sub(
        r"(?<=OFFSET ).*", lambda found: " ".join(str(float(v) / 2.54) for v in found[0].split()), text
    )
    return with_motion(text, lambda rows: rows / np.where(np.arange(rows.shape[1]) < 3, 2.54, 1))


def in_another_order(text):
    def reordered(rows):
        z, x, y = np.moveaxis(np.radians(rows[:, 3:].reshape(len(rows), -1, 3, 1)), 2, 0)
        turns = rot.axis_angle_to_matrix(z * [0, 0, 1])
        turns = turns @ rot.axis_angle_to_matrix(x * [1, 0, 0]) @ rot.axis_angle_to_matrix(y * [0, 1, 0])
        return np.column_stack(
            [rows[:, :3], np.degrees(rot.euler_angles(turns, "ZYX")).reshape(len(rows), -1)]
        )

    return with_motion(
        text.replace("Zrotation Xrotation Yrotation", "Xrotation Yrotation Zrotation"), reordered
    )


def z_up(text):
    def stood_up(rows):
        root = rot.axis_angle_to_matrix(np.array([np.pi / 2, 0, 0]))
        turns = root
        for column, axis in zip((3, 4, 5), np.eye(3)[[2, 0, 1]], strict=True):
            turns = turns @ rot.axis_angle_to_matrix(np.radians(rows[:, [column]]) * axis)
        return np.column_stack(
            [rows[:, :3] @ root.T, np.degrees(rot.euler_angles(turns, "YXZ"))[:, [2, 0, 1]], rows[:, 6:]]
        )

    return with_motion(text, stood_up)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n",
        lambda text: text.replace("\n", "\r").replace(" ", "\t").replace("Frame\tTime", "Frame Time"),
        lambda text: re.sub(
            r"(JOINT|ROOT) (\w+)\s+\{", lambda found: f"{found[1]} b{found.start()}x {{", text
        ),
        in_inches,
        in_another_order,
        z_up,
    ],
)
def test_a_bvh_file_as_others_save_it_reads_like_a_clean_one(walk, bvh, tmp_path, change):
    (tmp_path / "other.bvh").write_bytes(change(bvh).encode())
    ((clean,), (other,)) = (read_pieces(tmp_path / name, None) for name in ("walk.bvh", "other.bvh"))
    assert (
        distance(other.clip, clean.clip) < 0.002
        and distance(clean.clip, walk) < 0.025
        and len(other.clip) == 100
    )


def test_a_glitch_cuts_a_take_and_a_floating_one_is_grounded(walk, tmp_path):
    later = walk[50:].moved(rot.about_y(2.0), np.array([3.0, 0, 0]))
    save_clip(
        concatenate([walk[:50], later]).moved(rot.about_y(0.0), np.array([0, 0.4, 0])), tmp_path / "cut.npz"
    )
    pieces = read_pieces(tmp_path / "cut.npz", None)
    assert [(piece.start, len(piece.clip)) for piece in pieces] == [(0, 50), (2.5, 50)]
    assert distance(pieces[1].clip, walk[50:]) < 0.015


@pytest.mark.skipif(not SAMPLES.exists(), reason="the samples are not ours to ship")
@pytest.mark.parametrize(
    "path", sorted([*SAMPLES.glob("*.bvh"), *SAMPLES.glob("*.fbx")]), ids=lambda path: path.name
)
def test_a_sample_lies_within_five_centimetres_of_its_clip_in_the_corpus(path):
    (known,) = (SAMPLES.parent / "corpus" / "motions").glob(f"*_{path.stem.lower()}.npz")
    assert distance(read_pieces(path, BLENDER_PYTHON)[0].clip, load_clip(known)) < 0.05


def test_a_folder_is_added_with_its_captions_and_bad_files_are_listed(engine, walk, bvh, tmp_path, capsys):
    source, corpus = tmp_path / "mocap", tmp_path / "corpus"
    for name, prompt in (("Male2_FrontKick_01", "kicks"), ("b", "bows"), ("c", "waves")):
        save_clip(engine.generate(prompt, seconds=3), source / f"{name}.npz")
    save_clip(walk, source / "walk.npz")
    save_clip(walk.moved(rot.about_y(1.0)), source / "walk again.npz")
    (source / "cut.bvh").write_text(bvh[: len(bvh) // 2])
    (source / "worm.bvh").write_text(
        "ROOT a {\nOFFSET 0 0 0\nCHANNELS 1 Xposition\n}\nMOTION\nFrames: 1\nFrame Time: 0.1\n0"
    )
    (source / "broken.fbx").write_bytes(b"Kaydara FBX Binary")
    (source / "c.txt").write_text("a person waves#a/DET#1.0#2.5\nsays hi #1#x/X#0.0#0.0\n")
    (table := tmp_path / "table.csv").write_bytes(
        '\ufeffFile;Caption;Start;End\r\nB.npz;"bows; <b>low</b>";0,5;\r\n;;;\r\n'.encode()
    )
    arguments = ["corpus", "add", str(source), "-o", str(corpus), "--captions", str(table), "--jobs", "2"]
    assert main([*arguments, "--blender", BLENDER_PYTHON]) == 0
    said = capsys.readouterr().out
    for reason in (
        "cut.bvh: it is cut off",
        "worm.bvh: its skeleton does not look",
        "fbx: Blender cannot",
        "same motion",
    ):
        assert reason in said

    def captions():
        return {
            take.name: [(c.text, c.start, c.end) for c in take.captions] for take in read_corpus(corpus, None)
        }

    expected = {
        "male2_frontkick_01": [("front kick", 0, 60)],
        "b": [("bows; <b>low</b>", 10, 60)],
        "c": [("a person waves", 20, 50), ("says hi #1", 0, 60)],
        "walk_again": [("walk again", 0, 100), ("walk", 0, 100)],
    }
    assert captions() == expected
    assert "walk" in json.loads((corpus / "descriptions.jsonl").read_text().splitlines()[-1])["lower_body"]

    (source / "broken.fbx").unlink()
    (corpus / "sources.jsonl").unlink()  # as if it was killed before it could note any file as done
    assert main(arguments) == 1 and main(arguments) == 0 and captions() == expected

    assert main(["corpus", "report", str(corpus), "-o", str(tmp_path / "report.html")]) == 0
    page = (tmp_path / "report.html").read_text()
    assert "bows; &lt;b&gt;low" in page and "<td>mocap</td><td>4</td>" in page and page.count("<canvas") == 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{oops", "is not JSON"),
        ("[1]", "has a bad or missing field, 'clip'"),
        (
            '{"clip": "a", "start": NaN, "end": 1, "kind": "human", "text": "b"}',
            "has a bad or missing field, 'start'",
        ),
    ],
)
def test_a_bad_caption_line_is_named_by_every_reader(tmp_path, line, cause):
    (tmp_path / "clips.tsv").write_text("clip\tsplit\ttitle\n")
    (tmp_path / "captions.jsonl").write_text(f"\n{line}\n")
    for read in (Store, lambda folder: read_corpus(folder, None)):
        with pytest.raises(MotionCtrlError, match=f"Line 2 of .*captions.jsonl {cause}"):
            read(tmp_path)


def test_every_take_of_a_gltf_file_is_read_through_blender(bvh, walk, tmp_path):
    script = (
        "import bpy, os; bpy.ops.wm.read_homefile(use_empty=True); bpy.context.scene.render.fps = 60;"
        "bpy.ops.import_anim.bvh(filepath='walk.bvh'); second = bpy.data.actions[0].copy(); second.name = 'StrollOn';"
        "bpy.ops.export_scene.gltf(filepath='two.glb'); os._exit(0)"
    )
    subprocess.run([BLENDER_PYTHON, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    pieces = read_pieces(tmp_path / "two.glb", BLENDER_PYTHON)
    assert {piece.take for piece in pieces} == {"walk", "StrollOn"} and distance(pieces[0].clip, walk) < 0.025


def test_a_taught_model_is_a_new_folder_that_knows_its_tokenizer(corpus, tmp_path, monkeypatch, engine):
    from motionctrl.training import rehearsal

    monkeypatch.setattr(rehearsal, "MOST_SAMPLES", 4)
    arguments = [
        "teach",
        str(corpus),
        "-o",
        str(folder := tmp_path / "mine"),
        "--minutes",
        "0.03",
        "--threads",
        "1",
    ]
    assert main(arguments) == 0 and main(arguments) == 1 and list(tmp_path.iterdir()) == [folder]
    taught = MotionCtrl(folder)
    assert "sits down <b>" in taught.taught and taught.generate("walks forward", seconds=3).pelvis[-1, 2] > 1
    assert not taught.networks.planner.write.weight.equal(engine.networks.planner.write.weight)
    shutil.copy(folder / "phrases.safetensors", folder / "tokenizer.safetensors")
    with pytest.raises(MotionCtrlError, match="another tokenizer"):
        MotionCtrl(folder)


def test_a_taught_action_is_no_longer_missing(engine, walk):
    from motionctrl.data.examples import Example
    from motionctrl.data.labels import Source
    from motionctrl.data.packing import pack
    from motionctrl.training.teaching import _with_phrases

    new = pack([Source("mine", walk)], engine.device, [Example(0, (0, 40), ("salutes",), 1.0)])
    phrases = _with_phrases(engine.networks.phrases, new.to(engine.device), ["salutes"]).to(engine.device)
    salute, vault = (
        phrases.familiarity(reading.sentence, reading.meaning)
        for reading in map(engine.networks.read, ("military salute", "parkour vault"))
    )
    assert salute.wording > salute.to_missing and vault.wording < vault.to_missing


def test_a_vision_language_model_captions_a_video_that_has_no_words(walk, tmp_path, capsys):
    save_clip(walk[30:70], video := tmp_path / "IMG_0042.mp4")
    arguments = ["corpus", "add", str(video), "-o", str(corpus := tmp_path / "corpus")]
    assert main([*arguments, "--vlm", str(tmp_path)]) == 1 and "Cannot load" in capsys.readouterr().err
    assert main([*arguments, "--keyword", "fight"]) == 1 and "keywords" in capsys.readouterr().err
    assert main([*arguments, "--vlm", "HuggingFaceTB/SmolVLM-256M-Instruct"]) == 0
    caption, levels = (json.loads((corpus / f"{n}.jsonl").read_text()) for n in ("captions", "descriptions"))
    assert caption["kind"] == "model" and caption["text"] == levels["whole_body"] != "" and levels["poses"]


def test_a_reader_that_is_killed_gets_a_message(walk, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("motionctrl.importing.adding.read_pieces", die)
    save_clip(walk, file := tmp_path / "walk.bvh")
    assert main(["corpus", "add", str(file), "-o", str(tmp_path / "corpus"), "--jobs=1"]) == 1
    assert "was killed" in capsys.readouterr().err


def die(*arguments):
    os._exit(1)
