import time

import numpy as np
import pytest
from sandbox import running_backend

from motionctrl import Generate, save_clip
from motionctrl.core import rotations as rot
from motionctrl.core.clip import Y_UP_TO_Z_UP
from motionctrl.core.skeleton import rest_positions


def z_up(positions):
    return rot.rotate(Y_UP_TO_Z_UP, positions)


def test_the_character_is_a_skinned_smpl_body_standing_on_the_floor(bpy, played):
    (body,) = bpy.context.object.children
    heights = [vertex.co.z for vertex in body.data.vertices]
    assert np.allclose(played([1])[0], z_up(rest_positions()), atol=1e-5)
    assert abs(min(heights)) < 0.005 and 1.7 < max(heights) < 1.85
    assert np.allclose(
        [sum(group.weight for group in vertex.groups) for vertex in body.data.vertices], 1, atol=1e-5
    )


@pytest.mark.parametrize(
    ("fps", "base", "mode"), [(24, 1, "QUATERNION"), (30, 1.001, "ZXY"), (60, 1, "AXIS_ANGLE")]
)
def test_blender_plays_what_the_model_made_from_the_current_frame(bpy, dense, ask, played, fps, base, mode):
    scene = bpy.context.scene
    scene.render.fps, scene.render.fps_base, scene.frame_current = fps, base, 240
    for bone in bpy.context.object.pose.bones:
        bone.rotation_mode = mode
    bpy.ops.motionctrl.generate(prompt="spins around", seconds=2, seed=7)
    clip = ask(Generate("spins around", seconds=2, seed=7, fps=fps / scene.render.fps_base))
    assert np.allclose(played(range(240, 240 + len(clip))), z_up(clip.positions), atol=1e-3)
    assert (scene.frame_current, scene.frame_end) == (240, 239 + len(clip))


def test_a_take_starts_where_the_character_stands(bpy, played):
    armature = bpy.context.object
    armature.location, armature.rotation_euler.z = (3, 4, 0), 1.0
    bpy.ops.motionctrl.generate(prompt="walks in a circle", seconds=4)
    bpy.context.scene.frame_set(60)
    before = played([60])[0]
    bpy.context.view_layer.objects.active = armature.children[0]
    bpy.ops.motionctrl.generate(prompt="stands still", seconds=1)
    after = played([60], armature)[0]
    assert np.allclose(after[0, :2], before[0, :2], atol=1e-4)
    assert (after[1] - after[2]) @ (before[1] - before[2]) > 0.95 * 0.12**2


def test_a_take_is_one_undo_step_and_earlier_ones_survive_saving(bpy, tmp_path):
    bpy.ops.motionctrl.generate(prompt="walks", seconds=1)
    first = bpy.context.object.animation_data.action.name
    bpy.ops.motionctrl.generate(prompt="jumps", seconds=2)
    bpy.ops.ed.undo()
    assert [action.name for action in bpy.data.actions] == [first]
    bpy.ops.ed.redo()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert len(bpy.data.actions) == 2


def test_an_edited_take_exports_to_an_fbx_that_plays_the_same(bpy, played, curves, tmp_path):
    bpy.context.scene.frame_current = 11
    bpy.ops.motionctrl.generate(prompt="walks forward and looks around", seconds=2)
    curves().find('pose.bones["left_shoulder"].rotation_quaternion', index=1).keyframe_points[2].co.y += 0.4
    expected, scenes = played(range(11, 59)), len(bpy.data.scenes)
    bpy.ops.motionctrl.export_fbx(filepath=str(tmp_path / "take"))
    assert len(bpy.data.scenes) == scenes and bpy.context.scene.frame_current == 11

    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "take.fbx"))
    armature = next(item for item in bpy.data.objects if item.type == "ARMATURE")
    first, last = map(round, armature.animation_data.action.frame_range)
    assert np.allclose(played(range(first, last + 1), armature), expected, atol=1e-3)
    assert (
        len(armature.data.bones) == 22
        and np.allclose(armature.scale, 1)
        and armature.children[0].vertex_groups
    )


def test_export_overwrites_only_when_asked(bpy, tmp_path):
    (path := tmp_path / "mine.fbx").write_text("mine")
    bpy.ops.motionctrl.generate(prompt="walks", seconds=0.5)
    with pytest.raises(RuntimeError, match="already exists"):
        bpy.ops.motionctrl.export_fbx(filepath=str(path))
    assert path.read_text() == "mine"
    bpy.ops.motionctrl.export_fbx(filepath=str(path), overwrite=True)
    assert path.read_bytes().startswith(b"Kaydara FBX")


def test_blender_plays_our_bvh_the_same(bpy, played, random_clip, tmp_path):
    save_clip(clip := random_clip(), tmp_path / "clip.bvh")
    bpy.ops.import_anim.bvh(filepath=str(tmp_path / "clip.bvh"), global_scale=0.01)
    assert np.allclose(played(range(1, len(clip) + 1)), z_up(clip.positions), atol=1e-3)


def test_from_the_panel_the_result_arrives_by_timer(bpy, start, tick_until_done):
    start()
    assert not bpy.data.actions
    state = tick_until_done()
    assert not state.failed and "frames 1 to 48" in state.message


@pytest.mark.parametrize(
    ("interrupt", "said"),
    [
        (lambda bpy: bpy.ops.motionctrl.cancel(), "Cancelled"),
        (lambda bpy: bpy.ops.ed.undo(), "undo"),
        (lambda bpy: bpy.data.objects.remove(bpy.context.object), "deleted"),
        (lambda bpy: bpy.ops.wm.read_homefile(use_empty=True), "another file"),
        (lambda bpy: bpy.ops.object.mode_set(mode="EDIT"), "Edit Mode"),
    ],
)
def test_an_interrupted_request_says_why_and_changes_nothing(bpy, start, tick_until_done, interrupt, said):
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo_push()
    start()
    interrupt(bpy)
    assert said in tick_until_done().message
    assert not bpy.data.actions


def test_an_absent_or_dying_backend_is_reported(addon, bpy, start, tick_until_done, tmp_path, monkeypatch):
    monkeypatch.setenv("MOTIONCTRL_CONNECTION", str(path := tmp_path / "own.json"))
    with pytest.raises(RuntimeError, match="not running"):
        bpy.ops.motionctrl.generate(prompt="walks")
    with running_backend(path) as backend:
        start(seconds=900)
        while not addon.tasks.state.running.call.progress:
            time.sleep(addon.tasks.tick())
        backend.kill()
    assert "stopped before it had finished" in tick_until_done().message
    assert not bpy.data.actions


@pytest.mark.parametrize(
    ("options", "cause"), [({"prompt": ""}, "empty"), ({"prompt": "walks", "seconds": -1}, "length")]
)
def test_bad_input_reaches_the_panel(addon, bpy, options, cause):
    with pytest.raises(RuntimeError, match=cause):
        bpy.ops.motionctrl.generate(**options)
    assert cause in addon.tasks.state.message and not bpy.data.actions
