"""Footage and teaching, through the jobs that the add-on runs in its own environment."""

import json
import subprocess

import imageio_ffmpeg
import numpy as np
import pytest
from sandbox import BACKEND_PYTHON
from test_panels import drawn
from test_service import tick_until

from motionctrl.core.amass import read_amass, write_amass
from motionctrl.core.requests import Generate


@pytest.fixture
def library(addon, supervisor, tmp_path):
    preferences = addon.preferences.preferences()
    preferences.library = str(tmp_path / "library")
    yield tmp_path / "library"
    preferences.library = preferences.model = ""


def test_a_video_becomes_a_take_and_a_photo_a_key_pose(addon, bpy, supervisor, ask, played, curves, tmp_path):
    write_amass(ask(Generate("walks forward", 4, 1))[30:60], tmp_path / "walk.npz")
    film = "import motionctrl as m; m.save_clip(m.load_clip('walk.npz'), 'my walk.mp4')"
    subprocess.run([BACKEND_PYTHON, "-c", film], cwd=tmp_path, check=True)
    still = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", "my walk.mp4", "-frames:v", "1", "pose.png"]
    subprocess.run(still, cwd=tmp_path, check=True, capture_output=True)
    with pytest.raises(RuntimeError, match="Install Capture"):
        bpy.ops.motionctrl.capture(filepath=str(tmp_path / "my walk.mp4"))
    assert "motionctrl.install_capture" in drawn(addon, bpy)
    bpy.context.preferences.system.use_online_access = True
    bpy.ops.motionctrl.install_capture()
    assert {"motionctrl.capture", "person", "span"} <= set(drawn(addon, bpy).split())

    with pytest.raises(RuntimeError, match="choose with the Person field"):
        bpy.ops.motionctrl.capture(filepath=str(tmp_path / "pose.png"), person=2)
    bpy.context.scene.frame_set(10)
    bpy.ops.motionctrl.capture(filepath=str(tmp_path / "my walk.mp4"))
    walk, heads = bpy.data.actions["my walk"], played([10, 40])
    assert walk.frame_range[0] == 10 and abs(heads[0, 0, :2]).max() < 0.05 and heads[1, 0, 1] < -0.4

    bpy.context.scene.frame_set(80)
    before = played([80])[0]
    bpy.ops.motionctrl.capture(filepath=str(tmp_path / "pose.png"))
    assert len(bpy.data.actions) == 2 and walk.frame_range[1] < 50
    assert all(curve.keyframe_points[-1].co.x == 80 for curve in curves() if "knee" in curve.data_path)
    posed = played([80])[0]
    assert np.allclose(posed[0, :2], before[0, :2], atol=0.02) and abs(posed - before).max() > 0.03
    assert np.allclose(played([10])[0], heads[0], atol=1e-4)


def test_actions_are_collected_and_teaching_can_be_cancelled(addon, bpy, supervisor, library):
    with pytest.raises(RuntimeError, match="is empty"):
        bpy.ops.motionctrl.teach()
    bpy.ops.motionctrl.generate(prompt="waves", seconds=2)
    bpy.ops.motionctrl.add_to_corpus(caption="greets, take #1#2#3")
    corpus = library / "corpora" / "My_Moves"
    assert json.loads((corpus / "captions.jsonl").read_text())["text"] == "greets, take #1#2#3"
    [clip] = map(read_amass, corpus.glob("motions/*.npz"))
    assert clip.seconds == pytest.approx(2, abs=0.1)

    supervisor.run("Teaching", ["teach", corpus, "-o", library / "models" / "mine", "--progress"], str)
    tick_until(addon, lambda: supervisor.job.progress()[0] > 0)
    with pytest.raises(RuntimeError, match="Teaching is still going on"):
        bpy.ops.motionctrl.report_corpus()
    bpy.ops.motionctrl.stop_backend()
    assert (process := supervisor.job.process).poll() is None
    bpy.ops.motionctrl.cancel_job()
    assert process.poll() is not None and not list(library.glob("models/*"))


def test_the_chosen_model_is_the_one_that_is_served(addon, bpy, supervisor, library):
    (folder := library / "models" / "Mine").mkdir(parents=True)
    (folder / "model.json").write_text("{}")
    assert "Mine" in drawn(addon, bpy) and addon.library.new_model_folder("mine").name == "mine_2"
    bpy.ops.motionctrl.choose_model(model="Mine")
    supervisor.start()
    assert f"--weights={folder}" in supervisor.process.args
    (folder / "model.json").unlink()
    with pytest.raises(RuntimeError, match="'Mine' is no longer in"):
        bpy.ops.motionctrl.start_backend()
