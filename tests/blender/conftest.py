"""The built zip, installed in the bpy wheel, talking to a real backend. Tests get `bpy` from the fixture."""

import numpy as np
import pytest
from sandbox import install_addon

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
    """(frames, 22, 3): the bones' heads in the world, as Blender plays them."""

    def heads(frames, armature=None):
        armature, scene = armature or bpy.context.object, bpy.context.scene
        current, found = scene.frame_current, []
        for frame in frames:
            scene.frame_set(frame)
            found.append([armature.matrix_world @ armature.pose.bones[name].head for name in NAMES])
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
        rig, scene = addon.rig.Rig(bpy.context.object), bpy.context.scene
        task = addon.operators.generating.generation(
            rig, scene, lambda *_: None, prompt=prompt, seconds=seconds
        )
        addon.tasks.start(task, "Generate", rig, scene)

    return begin
