"""Clips as actions. Every result is a new action, and the one before it is kept."""

from collections.abc import Iterable, Sequence

import bpy
import numpy as np

from . import curves
from .core.clip import Clip
from .core.errors import MotionCtrlError
from .core.skeleton import JOINT_COUNT
from .rig import ROTATION_CHANNELS, Rig

ALL_JOINTS = range(JOINT_COUNT)
MAX_NAME_CHARACTERS = 40
LAST_FRAME = 1_048_574  # Blender's


def read(rig: Rig, frames: Sequence[float], fps: float, action: bpy.types.Action | None = None) -> Clip:
    """What the action, or the rig's own, plays on `frames`. A channel with no curve keeps its present value."""
    bag, times = _existing_bag(rig, action or rig.action), np.asarray(frames, float)

    paths = {curve.data_path for curve in bag.fcurves}
    for bone, name in rig.channels()[:-1]:
        others = {bone.path_from_id(other) for other in ("rotation_euler", *ROTATION_CHANNELS.values())}
        if bone.path_from_id(name) not in paths and others & paths:
            raise MotionCtrlError(
                f"The action keys '{bone.name}' in another rotation mode than the bone has now; "
                "switch the bone back, or convert the keys."
            )

    def channel(bone: bpy.types.PoseBone, name: str) -> np.ndarray:
        found = [
            (bag.fcurves.find(bone.path_from_id(name), index=i), value)
            for i, value in enumerate(getattr(bone, name))
        ]
        return np.column_stack(
            [
                curves.evaluate(c, times) if c and not c.mute and not c.is_empty else np.full(len(times), v)
                for c, v in found
            ]
        )

    return rig.clip_of([channel(bone, name) for bone, name in rig.channels()], fps)


def read_up_to(rig: Rig, frame: int, fps: float) -> Clip:
    """The last second of the rig's action, ending on `frame`."""
    start = max(min(keyed_frames(rig)[0], frame), frame - round(fps))
    return read(rig, range(start, frame + 1), fps)


def keyed_frames(rig: Rig, action: bpy.types.Action | None = None) -> np.ndarray:
    """The whole frames, in order, on which any of the body's channels has a key."""
    action = action or rig.action
    paths = {bone.path_from_id(name) for bone, name in rig.channels()}
    frames = [
        curves.key_frames(curve) for curve in _existing_bag(rig, action).fcurves if curve.data_path in paths
    ]
    if not sum(map(len, frames)):
        raise MotionCtrlError(f"'{action.name}' has no keys on the character's bones.")
    return np.unique(np.concatenate(frames).round()).astype(int)


def new_take(rig: Rig, name: str, clip: Clip, first: int) -> bpy.types.Action:
    _check_room(first, clip)
    action = bpy.data.actions.new(name[:MAX_NAME_CHARACTERS])
    slot = action.slots.new(id_type="OBJECT", name=rig.object.name)
    bag = action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True)
    for (bone, channel), values in zip(rig.channels(), rig.values_of(clip), strict=True):
        for index, column in enumerate(values.T):
            curves.write(_new_curve(bag, bone, channel, index), first, column)
    _assign(rig, action, slot)
    return action


def edited_take(
    rig: Rig,
    patches: list[tuple[int, Clip]],
    joints: Iterable[int] = ALL_JOINTS,
    keep_later: bool = True,
    source: bpy.types.Action | None = None,
) -> bpy.types.Action:
    """A copy of `source`, or of the rig's action, in which `joints` follow each (first frame, clip) patch."""
    for first, clip in patches:
        _check_room(first, clip)
    source = source or rig.action
    joints, slot_name, keyed = (
        list(joints),
        _existing_bag(rig, source).slot.identifier,
        keyed_frames(rig, source),
    )
    action = source.copy()
    action.use_frame_range &= keep_later
    bag = action.layers[0].strips[0].channelbag(action.slots[slot_name])
    for first, clip in patches:
        for (bone, channel), values in zip(rig.channels(joints), rig.values_of(clip, joints), strict=True):
            own = [_curve_for(bag, bone, channel, index, first) for index in range(values.shape[1])]
            before, after = (
                np.array([curve.evaluate(frame) for curve in own]) for frame in (first - 1, first + len(clip))
            )
            values = _nearest_form(values, before, channel)
            # A quaternion and its negative are one rotation, but blending between them is not.
            snap = channel != "location" and bool(np.linalg.norm(values[-1] - after) > 1.4)
            for curve, column in zip(own, values.T, strict=True):
                curves.splice(
                    curve,
                    first,
                    column,
                    first > keyed[0],
                    keep_later and first + len(clip) <= keyed[-1],
                    snap,
                )
    _assign(rig, action, action.slots[slot_name])
    return action


def _nearest_form(values: np.ndarray, before: np.ndarray, channel: str) -> np.ndarray:
    """The same rotations, written so that they follow on from `before`."""
    if channel == "rotation_quaternion":
        return values * np.copysign(1, values[0] @ before)
    if channel == "rotation_euler":
        return values + 2 * np.pi * np.round((before - values[0]) / (2 * np.pi))
    return values


def _check_room(first: int, clip: Clip) -> None:
    if first + len(clip) > LAST_FRAME:
        raise MotionCtrlError("The take would run past Blender's last frame; start earlier.")


def _existing_bag(rig: Rig, action: bpy.types.Action | None) -> bpy.types.ActionChannelbag:
    if action is None:
        raise MotionCtrlError(f"'{rig.object.name}' has no action yet; generate or key one first.")
    slot = rig.object.animation_data.action_slot if action == rig.action else next(iter(action.slots), None)
    bag = slot and action.layers and action.layers[0].strips and action.layers[0].strips[0].channelbag(slot)
    if not bag:
        raise MotionCtrlError(f"'{action.name}' has no keys on the character's bones.")
    return bag


def _new_curve(
    bag: bpy.types.ActionChannelbag, bone: bpy.types.PoseBone, channel: str, index: int
) -> bpy.types.FCurve:
    curve = bag.fcurves.new(bone.path_from_id(channel), index=index)
    curve.group = bag.groups.get(bone.name) or bag.groups.new(bone.name)
    return curve


def _curve_for(
    bag: bpy.types.ActionChannelbag, bone: bpy.types.PoseBone, channel: str, index: int, first: int
) -> bpy.types.FCurve:
    """The channel's curve; a new one holds the bone's present value."""
    curve = bag.fcurves.find(bone.path_from_id(channel), index=index) or _new_curve(bag, bone, channel, index)
    if not curve.keyframe_points:
        curves.write(curve, first, np.array([getattr(bone, channel)[index]]))
    return curve


def _assign(rig: Rig, action: bpy.types.Action, slot: bpy.types.ActionSlot) -> None:
    """Blender drops an action that nothing uses when the file is saved, so both get a fake user."""
    for kept in (rig.action, action):
        if kept and kept.is_editable:
            kept.use_fake_user = True
    animation = rig.object.animation_data_create()
    animation.action, animation.action_slot = action, slot
