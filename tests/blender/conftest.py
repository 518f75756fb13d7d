"""The built zip, installed in the bpy wheel, talking to a real backend. Tests get `bpy` from the fixture."""

import sys
import time

import numpy as np
import pytest
from sandbox import install_addon, leave

from motionctrl.core.client import Call
from motionctrl.core.skeleton import NAMES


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


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """The bpy wheel can hang as it shuts down."""
    if "bpy" in sys.modules and hasattr(config, "exit_status"):
        leave(config.exit_status)


def pytest_sessionfinish(session, exitstatus):
    session.config.exit_status = int(exitstatus)
