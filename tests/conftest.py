import json
import os
import tempfile
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import settings
from sandbox import running_backend

import motionctrl
from motionctrl.core import rotations as rot
from motionctrl.core.clip import Clip

CORPUS_PROMPTS = ("walks forward", "stands still", "sits down", "raises the left hand")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

# As the command line and the backend run, so that sums round alike and a seed gives one clip everywhere.
os.environ["OMP_NUM_THREADS"] = "1"

# No test may find, or disturb, a backend of the user's own.
_home = tempfile.TemporaryDirectory()
os.environ["MOTIONCTRL_CONNECTION"] = f"{_home.name}/none.json"


def pytest_ignore_collect(collection_path):
    """The add-on's tests run in Blender's Python, and all others in the backend's."""
    if collection_path.is_file() and (collection_path.parent.name == "blender") != bool(find_spec("bpy")):
        return True
    return None


@pytest.fixture(scope="session")
def engine():
    return motionctrl.MotionCtrl()


@pytest.fixture(scope="session")
def walk(engine):
    return engine.generate("walks forward", seconds=5, seed=1)


@pytest.fixture(scope="session")
def corpus(engine, tmp_path_factory):
    """A tiny corpus of the shipped model's own clips."""
    folder = tmp_path_factory.mktemp("corpus")
    rows, captions = ["clip\tsplit\ttitle"], []
    for split in ("train", "val"):
        for number, prompt in enumerate(CORPUS_PROMPTS):
            name = f"{split}_{number}"
            motionctrl.save_clip(
                engine.generate(prompt, seconds=4, seed=len(rows)), folder / "motions" / f"{name}.npz"
            )
            rows.append(f"{name}\t{split}\t{prompt}")
            captions += [
                json.dumps({"clip": name, "start": 0, "end": 4, "kind": kind, "text": f"{prompt} <b>"})
                for kind in ("human", "model")
            ]
    (folder / "clips.tsv").write_text("\n".join(rows))
    (folder / "captions.jsonl").write_text("\n".join(captions))
    return folder


@pytest.fixture
def counted_steps(monkeypatch):
    """A training step counts as 0.01 minutes, so that every machine takes as many."""
    monkeypatch.setattr("motionctrl.training.loop.Stage.step_seconds", 0.6)


@pytest.fixture(scope="session")
def connection(tmp_path_factory):
    """The connection file of a real backend that the tests share."""
    path = tmp_path_factory.mktemp("backend") / "connection.json"
    with running_backend(path):
        yield path


@pytest.fixture(scope="session")
def random_clip():
    """Any rotations at all, moving smoothly."""

    def make(seed=0, frames=30, fps=20.0):
        chance = np.random.default_rng(seed)
        angles = chance.normal(size=(22, 3)) + np.cumsum(chance.normal(size=(frames, 22, 3)), axis=0) * 0.1
        pelvis = np.cumsum(chance.normal(size=(frames, 3)), axis=0) * 0.03 + [1, 1, -2]
        return Clip(rot.axis_angle_to_quaternion(angles), pelvis, fps)

    return make
