import time

import numpy as np
import pytest

from motionctrl.core.skeleton import JOINT, MIRRORED

WALK = {"prompt": "walks forward", "seconds": 5, "seed": 2}
FRAMES = range(1, 121)


def key_frames(curve):
    return tuple(key.co.x for key in curve.keyframe_points)


@pytest.mark.parametrize("prompt", ["walks forward", "does a cartwheel"])
@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ"])
def test_sparse_keys_stay_within_a_centimetre_of_dense_ones(bpy, played, curves, prompt, mode):
    for bone in bpy.context.object.pose.bones:
        bone.rotation_mode = mode
    bpy.ops.motionctrl.generate(**WALK | {"prompt": prompt})
    sparse, count = played(FRAMES), max(len(curve.keyframe_points) for curve in curves())
    assert {key.interpolation for curve in curves() for key in curve.keyframe_points} == {"BEZIER"}
    assert all(curve.group.name in curve.data_path for curve in curves())
    for limb in (
        "left_hip left_knee left_ankle left_foot",
        "right_collar right_shoulder right_elbow right_wrist",
    ):
        assert len({key_frames(curve) for curve in curves() if curve.group.name in limb.split()}) == 1
    bpy.context.scene.motionctrl.key_style = "DENSE"
    bpy.ops.motionctrl.generate(**WALK | {"prompt": prompt})
    assert np.linalg.norm(played(FRAMES) - sparse, axis=-1).max() < 0.01
    assert count <= (30 if prompt == "walks forward" else 80)


def test_contacts_are_marked_and_keyed(bpy, played, curves):
    scene = bpy.context.scene
    scene.timeline_markers.new("mine", frame=3)
    bpy.ops.motionctrl.generate(**WALK)
    scene.motionctrl.show_contacts = True
    left = np.array([marker.frame for marker in scene.timeline_markers if marker.name == "↓ L"])
    ankle, keys = (
        played(FRAMES)[:, JOINT["left_ankle"]],
        key_frames(next(c for c in curves() if "left_knee" in c.data_path)),
    )
    assert 3 <= len(left) <= 6 and (ankle[left - 1, 2] < 0.13).all()
    assert np.mean([abs(np.array(keys) - frame).min() <= 1 for frame in left]) >= 0.75
    scene.motionctrl.show_contacts = False
    assert [marker.name for marker in scene.timeline_markers] == ["mine"]


def test_takes_are_flipped_through_and_one_is_kept_but_no_edited_one_is_lost(bpy, curves):
    armature = bpy.context.object
    bpy.ops.motionctrl.generate(prompt="waves, then bows", seconds=3, seed=5, takes=4)
    seeds = []
    for _ in range(5):
        seeds.append(armature.animation_data.action["motionctrl_seed"])
        bpy.ops.motionctrl.flip_take()
    assert seeds == [5, 6, 7, 8, 5] and armature.motionctrl.action == armature.animation_data.action
    curves()[0].keyframe_points[1].co.y += 0.1
    bpy.ops.motionctrl.flip_take()
    bpy.ops.motionctrl.keep_take()
    assert sorted(action["motionctrl_seed"] for action in bpy.data.actions) == [6, 7]


def test_a_take_is_redone_from_its_action_after_reopening(bpy, played, tmp_path):
    settings, prompt = bpy.context.scene.motionctrl, 'ходит "a/b\\c" 歩く, then waves'
    bpy.context.object.pose.bones["pelvis"].location.x, bpy.context.scene.frame_current = 2, 20
    settings.left_handed = True
    bpy.ops.motionctrl.generate(prompt=prompt, seconds=3, seed=9)
    first = played(range(20, 92))
    settings.left_handed, bpy.context.scene.frame_current = False, 70
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.motionctrl.redo_take()
    action = bpy.context.object.animation_data.action
    assert (action["motionctrl_prompt"], action["motionctrl_seed"]) == (prompt, 10)
    assert abs(played(range(20, 92)) - first).max() > 0.05
    bpy.ops.motionctrl.redo_take(seed=9)
    assert np.allclose(played(range(20, 92)), first, atol=1e-4)


def test_a_correction_layer_survives_redoing_the_take(bpy, played):
    armature, ops, head = bpy.context.object, bpy.ops.motionctrl, bpy.context.object.pose.bones["left_elbow"]

    def correction():
        """Frames by joints: how far the layer moves them."""
        with_layer = played(FRAMES)
        ops.remove_corrections()
        without = played(FRAMES)
        ops.add_corrections()
        return np.linalg.norm(with_layer - without, axis=-1)

    ops.generate(**WALK)
    ops.add_corrections()
    assert correction().max() < 1e-5
    head.rotation_quaternion @= type(head.rotation_quaternion)((1, 0, 0), 1.0)
    head.keyframe_insert("rotation_quaternion")
    for redo in (ops.redo_take, lambda: ops.redo(frame_start=30, frame_end=60), lambda: ops.generate(**WALK)):
        before = played(FRAMES)
        redo()
        moved = correction()
        assert abs(played(FRAMES) - before).max() > 0.01
        assert np.allclose(moved[:, JOINT["left_wrist"]], 0.254, atol=0.005) and moved[:, :20].max() < 1e-5

    before = played(FRAMES)
    ops.send_to_nla()
    assert armature.animation_data.action is None and len(armature.animation_data.nla_tracks) == 2
    assert np.allclose(played(FRAMES), before, atol=1e-5)


def test_a_take_is_mirrored_and_made_in_place(bpy, played, curves):
    bpy.ops.motionctrl.generate(**WALK)
    walk = played(FRAMES)
    bpy.ops.motionctrl.mirror_take()
    mirrored, knee = played(FRAMES), key_frames(next(c for c in curves() if "left_knee" in c.data_path))
    assert np.allclose(mirrored, walk[:, MIRRORED] * [-1, 1, 1], atol=0.012)
    bpy.ops.motionctrl.make_in_place()
    still = played(FRAMES)
    assert abs(still[:, 0, :2]).max() < 0.2 and np.allclose(still[[0, -1], 0, :2], 0, atol=1e-4)
    assert np.allclose(still - still[:, :1], mirrored - mirrored[:, :1], atol=1e-4)
    assert (
        key_frames(next(c for c in curves() if "left_knee" in c.data_path)) == knee
        and len(bpy.data.actions) == 3
    )


def test_frames_play_as_they_stream_in_and_cancelling_puts_the_pose_back(addon, bpy, start):
    pelvis = bpy.context.object.pose.bones["pelvis"]
    pelvis.location.x = 0.5
    start("walks forward", 600)
    while pelvis.location.z < 0.2:
        time.sleep(addon.tasks.tick())
    assert not bpy.data.actions
    bpy.ops.motionctrl.cancel()
    assert (
        pelvis.location[:] == (0.5, 0, 0)
        and bpy.context.object.pose.bones["left_knee"].rotation_quaternion.w == 1
    )
