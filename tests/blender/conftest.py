"""The built zip, installed in the bpy wheel, talking to a real backend. Tests get `bpy` from the fixture."""

import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from sandbox import BACKEND_PYTHON, install_addon, leave

from motionctrl.core.client import Call
from motionctrl.core.skeleton import NAMES

MODELS = Path(os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface"))


@pytest.fixture(scope="session")
def addon(tmp_path_factory):
    return install_addon(tmp_path_factory.mktemp("addon"))


@pytest.fixture
def bpy(addon, connection, monkeypatch):
    """An empty scene with one character."""
    import bpy

    monkeypatch.setenv("MOTIONCTRL_CONNECTION", str(connection))
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.motionctrl.add_character()
    return bpy


@pytest.fixture
def played(bpy):
    """(frames, bones, 3): the bones' heads in the world, as Blender plays them."""

    def heads(frames, armature=None, names=NAMES):
        armature, scene = armature or bpy.context.object, bpy.context.scene
        current, found = scene.frame_current, []
        for frame in frames:
            scene.frame_set(frame)
            found.append([armature.matrix_world @ armature.pose.bones[name].head for name in names])
        scene.frame_set(current)
        return np.array(found)

    return heads


@pytest.fixture
def curves(bpy):
    def of(action=None):
        action = action or bpy.context.object.animation_data.action
        return action.layers[0].strips[0].channelbags[0].fcurves

    return of


@pytest.fixture
def start(addon, bpy):
    """Start generating as the panel's button does, without waiting; the wheel runs no timers, so tests tick."""

    def begin(prompt="walks", seconds=2):
        rig, scene, generating = (
            addon.rigging.rig.Rig(bpy.context.object),
            bpy.context.scene,
            addon.operators.generating,
        )
        recipe = generating.recipe_for(rig, scene, prompt=prompt, seconds=seconds)
        task = generating.generation(rig, scene, recipe, generating.list_steps, streams=True)
        addon.tasks.start([task], "Generate", rig, scene)

    return begin


@pytest.fixture
def tick_until_done(addon):
    def tick():
        while addon.tasks.state.running:
            time.sleep(addon.tasks.tick())
        return addon.tasks.state

    return tick


@pytest.fixture(scope="session")
def ask(connection):
    """What the backend makes of a request, with no Blender in between."""

    def clip_for(request):
        with Call(request, connection) as call:
            return call.wait().clip

    return clip_for


@pytest.fixture
def dense(bpy):
    bpy.context.scene.motionctrl.key_style = "DENSE"


@pytest.fixture
def rig_of(bpy):
    """Replace the mannequin with a sample rig. Gives the armature, and its bones' names by `sample_rigs.BODY`'s."""

    def build(kind):
        import sample_rigs

        bpy.ops.wm.read_homefile(use_empty=True)
        return sample_rigs.BUILDERS[kind]() if isinstance(kind, str) else sample_rigs.build(kind)

    return build


@pytest.fixture
def service(addon, bpy, monkeypatch, tmp_path):
    """No backend that was started by hand, and nothing installed."""
    monkeypatch.setenv("MOTIONCTRL_CONNECTION", str(tmp_path / "none.json"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    addon.tasks.lose_backend("")
    addon.tasks.state.panel_seen = False
    yield addon.service
    addon.service.supervisor.supervisor.shut_down()
    addon.service.supervisor.supervisor.__init__()
    addon.tasks.state.panel_seen = bpy.context.preferences.system.use_online_access = False
    shutil.rmtree(addon.service.environment.home())


@pytest.fixture
def supervisor(service):
    home = service.environment.home()
    (home / "python-tests").symlink_to(Path(BACKEND_PYTHON).parents[1])
    (home / "models").symlink_to(MODELS)
    service.environment.mark_installed(home / "python-tests")
    return service.supervisor.supervisor


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """The bpy wheel can hang as it shuts down."""
    if "bpy" in sys.modules and hasattr(config, "exit_status"):
        leave(config.exit_status)


def pytest_sessionfinish(session, exitstatus):
    session.config.exit_status = int(exitstatus)
