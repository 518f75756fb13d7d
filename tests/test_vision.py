import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from test_capture import write_video

from motionctrl import MotionCtrlError, load_clip
from motionctrl.capture import capture_span, describe_span, find_people
from motionctrl.cli import main
from motionctrl.model.language import LanguageModel
from motionctrl.model.stored import SHIPPED_WEIGHTS
from motionctrl.vision.filming import filmed, staged
from motionctrl.vision.glimpses import MOMENTS, SIZE, framing
from motionctrl.vision.projector import Projector


def frames_of(clip):
    """A still figure in everyday clothes, as the projector was trained on."""
    chance = np.random.default_rng(2)
    return filmed(staged(clip, chance), [], chance)


@pytest.fixture(scope="module")
def poses(engine):
    return {
        "sits": engine.generate("sits down", seed=1)[-1:],
        "stands": engine.generate("stands still", seed=1)[-1:],
    }


def test_a_shot_shows_the_body_where_its_landmarks_are(walk):
    moving = staged(walk, np.random.default_rng(0))
    assert len(moving.boxes) == MOMENTS and framing(moving.boxes).std(0).max() > 0.05
    assert 0.6 < abs(moving.landmarks[..., :2]).max() < 1
    first, second = (
        np.array(filmed(moving, [Image.new("RGB", (600, 600), colour)], np.random.default_rng(0)), int)
        for colour in ("red", "cyan")
    )
    backdrop = abs(first - second).max(-1) > 60
    columns, rows, _ = ((moving.landmarks.T + 1) * SIZE / 2).astype(int)
    assert backdrop.mean() > 0.3 and backdrop[np.arange(MOMENTS), rows, columns].mean() < 0.1


def test_a_photo_gives_a_pose_from_its_pictures(engine, poses, tmp_path, monkeypatch):
    monkeypatch.setattr("motionctrl.cli.inputs.load_engine", lambda options: engine)
    for name, pose in poses.items():
        frames_of(pose)[0].save(photo := tmp_path / f"{name}.png")
        assert (
            main(["capture", str(photo), "--vision", "pictures", "-o", str(photo.with_suffix(".npz"))]) == 0
        )
        seen = load_clip(photo.with_suffix(".npz"))
        assert len(seen) == 1 and seen.pelvis[0, 1] == pytest.approx(pose.pelvis[0, 1], abs=0.15)


def test_photos_are_the_start_key_and_end_poses_of_a_prompt(engine, poses, tmp_path, monkeypatch):
    for module in ("inputs", "motion"):
        monkeypatch.setattr(f"motionctrl.cli.{module}.load_engine", lambda options: engine)
    monkeypatch.chdir(tmp_path)
    for name, pose in poses.items():
        frames_of(pose)[0].save(f"{name}.png")
    commands = {
        "generate waves --start-pose stands.png --end-pose sits.png --seconds 3": [False, True],
        "between sits.png --pose 3=sits.png --pose 1.5=stands.png": [True, True],
    }
    for command, seated in commands.items():
        assert main([*command.split(), "-o", "out.npz", "--force"]) == 0
        assert list((heights := load_clip("out.npz").pelvis[:, 1])[[0, -1]] < 0.75) == seated
    assert len(heights) == 61 and heights[30] > 0.85


def test_a_long_video_is_performed_and_named_stretch_by_stretch(engine, poses, tmp_path):
    [picture] = frames_of(poses["sits"])
    [person] = find_people(write_video(tmp_path / "a.mp4", [picture] * 36, [n / 5 for n in range(36)]))
    [span] = person.spans
    clip = capture_span(engine, span, vision="pictures")
    assert len(clip) == span.frames > 130 and clip.pelvis[:, 1].max() < 0.8
    assert np.linalg.norm(np.diff(clip.positions, axis=0), axis=-1).max() < 0.15
    assert describe_span(engine, span, "pictures").whole_body
    with pytest.raises(MotionCtrlError, match="choose from pose, pictures"):
        capture_span(engine, span, vision="sonar")


def test_another_language_model_needs_a_projector_of_its_own(corpus, tmp_path, capsys, counted_steps):
    shutil.copytree(SHIPPED_WEIGHTS, folder := tmp_path / "mine")
    language = LanguageModel.load(folder)
    language.past.bias.data += 0.01  # as teaching changes it
    assert Projector.serving(language, tmp_path).write_traits.weight.any()
    language.latent_scale *= 2  # as training from nothing does
    language.save(folder)
    with pytest.raises(MotionCtrlError, match=r"No projector was trained for the language model in .*mine"):
        Projector.serving(language, folder)

    Projector.path_in(folder).unlink()
    command = [
        "train-projector",
        "--corpus",
        str(corpus),
        "--weights",
        str(folder),
        "-o",
        str(folder),
        "--shots=4",
    ]
    assert main([*command, "--backdrops", str(corpus)]) == 1 and "no photos" in capsys.readouterr().err
    frozen = LanguageModel.path_in(folder).read_bytes()
    assert main([*command, "--minutes=0.01"]) == 0
    first = Projector.serving(language, folder)
    command[2] = "nowhere"  # the shots are kept, so the corpus is not read again
    (folder / "train.set").unlink()
    assert main([*command, "--minutes=0.06"]) == 0
    assert not torch.equal(Projector.serving(language, folder).pooled.weight, first.pooled.weight)
    assert LanguageModel.path_in(folder).read_bytes() == frozen
