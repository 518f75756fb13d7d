import numpy as np
import pytest

from motionctrl.core.skeleton import JOINT


def snapshot(curve):
    return [
        (*key.co, *key.handle_left, *key.handle_right, key.interpolation, key.handle_left_type)
        for key in curve.keyframe_points
    ]


def values(curve, frames):
    return np.array([curve.evaluate(frame) for frame in frames])


def key_by_hand(bpy, frames=(1, 20, 45, 70, 100)):
    """Sparse Bézier keys on a few bones, and a property of the animator's own."""
    armature = bpy.context.object
    for number, frame in enumerate(frames):
        for name in ("left_shoulder", "right_shoulder", "head"):
            armature.pose.bones[name].rotation_quaternion = (1, 0.1 * number, 0.05 * (-1) ** number, 0)
            armature.pose.bones[name].keyframe_insert("rotation_quaternion", frame=frame)
        armature.pose.bones["pelvis"].location.z = 0.5 * number
        armature.pose.bones["pelvis"].keyframe_insert("location", frame=frame)
        armature["mood"] = float(number)
        armature.keyframe_insert('["mood"]', frame=frame)
    return armature.animation_data.action


@pytest.mark.parametrize("interpolation", ["BEZIER", "LINEAR", "CONSTANT", "BOUNCE"])
@pytest.mark.parametrize("style", ["SPARSE", "DENSE"])
def test_redoing_an_arm_keeps_all_else_of_hand_made_keys(bpy, curves, interpolation, style):
    bpy.context.scene.motionctrl.key_style = style
    original = key_by_hand(bpy)
    for curve in curves():
        for key in curve.keyframe_points:
            key.interpolation = interpolation
    before = {(curve.data_path, curve.array_index): snapshot(curve) for curve in curves()}
    bpy.ops.motionctrl.redo(prompt="waves", parts={"left_arm"}, frame_start=27, frame_end=81)

    assert bpy.context.object.animation_data.action != original and original.use_fake_user
    outside, inside = [*range(-5, 27), *range(82, 110)], range(27, 82)
    for old in curves(original):
        new = curves().find(old.data_path, index=old.array_index)
        assert snapshot(old) == before[old.data_path, old.array_index]
        assert np.allclose(values(new, outside), values(old, outside), atol=1e-5)
        if "left_shoulder" in old.data_path:
            assert not np.allclose(values(new, inside), values(old, inside), atol=1e-3)
            assert (
                interpolation == "BOUNCE"
                or sum(key.co.x not in inside for key in new.keyframe_points) == 3 + 2
            )
        else:
            assert snapshot(new) == snapshot(old)


def test_key_poses_are_kept_on_their_frames(bpy, played):
    key_by_hand(bpy, frames := (1, 20, 45, 70, 100))
    before, between = played(frames), played([10, 33])
    bpy.ops.motionctrl.fill_between_keys(prompt="walks", frame_start=1, frame_end=100)
    assert np.allclose(played(frames), before, atol=1e-5)
    assert abs(played([10, 33]) - between).max() > 0.05


def test_a_range_outside_the_action_is_refused(bpy):
    key_by_hand(bpy)
    with pytest.raises(RuntimeError, match="within the action's 1 to 100"):
        bpy.ops.motionctrl.redo(frame_start=90, frame_end=130)
    assert len(bpy.data.actions) == 1


def test_parts_are_picked_from_selected_bones(bpy):
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="DESELECT")
    bpy.ops.object.select_pattern(pattern="left_elbow")
    bpy.ops.motionctrl.parts_from_bones()
    assert bpy.context.scene.motionctrl.parts == {"left_arm"}


@pytest.mark.parametrize("start_from", ["POSE", "CLIP"])
def test_motion_goes_on_from_the_current_frame(bpy, played, start_from):
    bpy.ops.motionctrl.generate(prompt="walks forward", seconds=3)
    before = played(range(1, 41))
    bpy.context.scene.frame_set(40)
    bpy.context.scene.motionctrl.start_from = start_from
    bpy.ops.motionctrl.generate(prompt="crouches down", seconds=4)
    first = 1 if start_from == "CLIP" else 40
    assert tuple(bpy.context.object.animation_data.action.frame_range) == (first, 135)
    assert np.allclose(played(range(first, 41)), before[first - 1 :], atol=1e-5)
    assert played([135])[0, 0, 2] < 0.7


def test_a_scene_is_listed_marked_and_redone_step_by_step(bpy, played, curves):
    scene = bpy.context.scene
    scene.timeline_markers.new("mine", frame=3)
    bpy.ops.motionctrl.generate(prompt="walks in, waves with the left hand, then sits down")
    script = bpy.context.object.motionctrl
    steps = script.steps
    assert [(marker.name, marker.frame) for marker in scene.timeline_markers] == [("mine", 3)] + [
        (f"» {step.prompt}", step.frame_start) for step in steps
    ]

    def shape(step):
        heads = played(range(step.frame_start, step.frame_end))
        return np.linalg.norm(heads - heads[0, 0], axis=-1)

    def knee_keys(step):
        knee = curves().find('pose.bones["left_knee"].rotation_quaternion')
        return sum(step.frame_start <= key.co.x < step.frame_end for key in knee.keyframe_points)

    walk, sit, sit_keys = played(range(1, steps[0].frame_end)), shape(steps[2]), knee_keys(steps[2])
    script.step_index, steps[1].prompt = 1, "bows"
    bpy.ops.motionctrl.redo_step()
    assert np.allclose(played(range(1, steps[0].frame_end)), walk, atol=1e-4)
    assert np.allclose(shape(steps[2]), sit, atol=1e-3) and knee_keys(steps[2]) == pytest.approx(
        sit_keys, abs=3
    )

    steps[0].locked = True
    bpy.ops.motionctrl.change_steps(change="up")
    bpy.ops.motionctrl.generate_scene()
    assert [step.prompt for step in steps] == ["bows", "walks in", "sits down"]
    assert np.allclose(shape(steps[1]), np.linalg.norm(walk - walk[0, 0], axis=-1), atol=1e-3)
    assert len(scene.timeline_markers) == 4


def test_redoing_a_step_keeps_the_motion_around_the_scene_and_other_curves(bpy, played, curves):
    armature, settings = bpy.context.object, bpy.context.scene.motionctrl
    bpy.ops.motionctrl.generate(prompt="runs forward", seconds=2)
    settings.start_from, bpy.context.scene.frame_current = "CLIP", 40
    bpy.ops.motionctrl.generate(prompt="jumps, then waves", seconds=5)
    bpy.context.scene.frame_current = 159
    bpy.ops.motionctrl.generate(prompt="sits down", seconds=3)
    armature.pose.bones["head"].keyframe_insert("scale", frame=50)
    for curve in curves():
        for key in curve.keyframe_points:
            key.co.x, key.handle_left.x, key.handle_right.x = (
                point.x + 10 for point in (key.co, key.handle_left, key.handle_right)
            )
    before, count = played(range(11, 241)), len(curves())
    bpy.ops.motionctrl.add_character()
    settings.start_from = "FREE"
    bpy.ops.motionctrl.generate(prompt="bows, then kicks", seconds=2)

    bpy.context.view_layer.objects.active, armature.motionctrl.step_index = armature, 1
    for _ in range(2):
        bpy.ops.motionctrl.redo_step()
        after, wave = played(range(11, 241)), armature.motionctrl.steps[1]
        assert (wave.prompt, tuple(armature.animation_data.action.frame_range)) == ("waves", (11, 240))
        assert np.allclose(after[: wave.frame_start - 11], before[: wave.frame_start - 11], atol=1e-4)
        assert np.allclose(after[-60:, :, 2], before[-60:, :, 2], atol=1e-3) and len(curves()) == count


def test_an_edit_at_an_actions_ends_does_not_lengthen_it(bpy, curves):
    bpy.ops.motionctrl.generate(prompt="walks", seconds=1.5)
    bpy.ops.motionctrl.redo(prompt="waves", parts={"left_arm"}, frame_start=1, frame_end=36)
    assert {tuple(curve.range()) for curve in curves()} == {(1, 36)}


def test_keys_in_another_rotation_mode_are_refused(bpy):
    bpy.ops.motionctrl.generate(prompt="walks", seconds=1)
    bpy.context.object.pose.bones["head"].rotation_mode = "XYZ"
    with pytest.raises(RuntimeError, match="'head' in another rotation mode"):
        bpy.ops.motionctrl.describe()


def test_the_character_reaches_an_empty_and_follows_a_curve(bpy, played):
    armature, settings = bpy.context.object, bpy.context.scene.motionctrl
    armature.location, armature.rotation_euler.z = (1, 1, 0), 0.7
    bpy.ops.object.empty_add(location=(4, -1, 0))
    empty = bpy.context.object
    bpy.ops.curve.primitive_bezier_circle_add(radius=2, location=(5, 5, 0))
    circle = bpy.context.object
    circle.data.bevel_depth = 0.05
    bpy.context.view_layer.objects.active = armature

    def pelvis_towards(target):
        settings.path = target
        bpy.ops.motionctrl.generate(prompt="walks")
        return played(range(1, round(armature.animation_data.action.frame_range[1]) + 1))[:, 0, :2]

    assert abs(np.linalg.norm(pelvis_towards(circle) - [5, 5], axis=1) - 2).mean() < 0.1
    assert np.allclose(pelvis_towards(empty)[-1], (4, -1), atol=0.05)


def test_a_hand_is_pinned_to_an_empty(bpy, played):
    armature, settings = bpy.context.object, bpy.context.scene.motionctrl
    bpy.ops.motionctrl.generate(prompt="stands still", seconds=4)
    before = played(range(1, 97))
    bpy.ops.object.empty_add(location=(0.3, -0.3, 1.25))
    settings.pin_object, settings.pin_target = bpy.context.object, "left_hand"
    bpy.context.view_layer.objects.active = armature
    bpy.ops.motionctrl.pin(frame_start=30, frame_end=60)
    after = played(range(1, 97))
    assert np.allclose(after[29:60, JOINT["left_wrist"]], (0.3, -0.3, 1.25), atol=2e-4)
    assert np.allclose(after[:, : JOINT["left_elbow"]], before[:, : JOINT["left_elbow"]], atol=1e-5)


def test_game_clips_share_the_saved_idle_pose_and_an_exact_count(bpy, played):
    settings = bpy.context.scene.motionctrl
    bpy.ops.motionctrl.generate(prompt="stands still", seconds=1)
    bpy.ops.motionctrl.save_idle()
    idle = played([1])[0]
    settings.ends, settings.frame_count = "IDLE", 77
    bpy.ops.motionctrl.generate(prompt="waves")
    first, last = played([1, 77])
    assert tuple(bpy.context.object.animation_data.action.frame_range) == (1, 77)
    assert np.allclose(first, idle, atol=1e-4) and np.allclose(last[:, 2], idle[:, 2], atol=1e-4)


def test_join_describe_and_browse(addon, bpy, played):
    bpy.ops.motionctrl.browse_actions()
    bpy.ops.motionctrl.pick_action(action="sits down")
    bpy.context.scene.motionctrl.join_action = bpy.context.object.animation_data.action
    bpy.ops.motionctrl.generate(prompt="walks forward", seconds=3)
    bpy.ops.motionctrl.describe()
    assert addon.tasks.state.description[2] == "Lower body: the legs walk forward"
    walk = played(range(1, 73))
    bpy.ops.motionctrl.join()
    assert np.allclose(played(range(1, 73)), walk, atol=1e-5)
    assert played([round(bpy.context.object.animation_data.action.frame_range[1])])[0, 0, 2] < 0.75
