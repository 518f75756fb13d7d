"""Fitted clips as new actions."""

from dataclasses import dataclass
from functools import cache

import bpy
import numpy as np

from . import curves
from .actions import Take
from .core.clip import Clip
from .core.errors import MotionCtrlError
from .core.parts import LEGS, WHOLE_BODY
from .layers import take_of
from .rigging.channels import (
    LOCATION,
    Channel,
    Values,
    rotation_of,
    to_mode,
)
from .rigging.fingers import relaxed_fingers
from .rigging.rig import Rig
from .rigging.solving import Solver
from .rigging.thinning import thinned

LAST_FRAME = 1_048_574  # Blender's
UNCHANGED = 1e-5
IK_PARTS = {"RIG": None, "FK": (), "IK": WHOLE_BODY, "LEGS_IK": LEGS}


@dataclass(frozen=True)
class Style:
    sparse: bool = True
    limbs: str = "RIG"  # of IK_PARTS

    @classmethod
    def of(cls, scene: bpy.types.Scene) -> "Style":
        return cls(scene.motionctrl.key_style == "SPARSE", scene.motionctrl.limbs)


def fresh_solver(rig: Rig, style: Style) -> tuple[Solver, Values]:
    """For a new take, with the single values that it holds: switches, and bones that must be at rest."""
    armature = rig.object
    controls, held = rig.controls(lambda switch: switch.value_in(armature)[0], IK_PARTS[style.limbs])
    at_rest = {*controls, *controls.resting}

    @cache
    def basis_of(name: str) -> np.ndarray:
        bone = armature.pose.bones[name]
        return np.diag([*bone.scale, 1]) if name in at_rest else np.array(bone.matrix_basis)

    solver = Solver(armature, controls, basis_of)
    for name in sorted(at_rest):
        bone, moving = armature.pose.bones[name], solver.channels(name) if name in controls else []
        if rotation_of(bone) not in moving:
            held[rotation_of(bone)] = to_mode(np.eye(3)[None], bone.rotation_mode)[0]
        if Channel(name, LOCATION) not in moving and bone.location.length > UNCHANGED:
            held[Channel(name, LOCATION)] = np.zeros(3)
    return solver, held


def new_take(rig: Rig, name: str, clip: Clip, first: int, style: Style) -> Take:
    """Not assigned yet."""
    check_room(first, clip)
    solver, held = fresh_solver(rig, style)
    solver, values = solver.solved(clip, range(first, first + len(clip)), None, held)
    keys = keys_for(rig, solver, values, list(values), clip, first, style, np.zeros(len(clip), bool))
    for channel, value in (_held_as_they_are(rig, solver) | _fingers(rig) | held).items():
        keys[channel] = [curves.dense_keys(first, number[None], curves.CONSTANT) for number in value]
    take = Take.new(name, rig.object)
    for channel, columns in keys.items():
        for index, column in enumerate(columns):
            curves.write(take.curve(channel, index), column)
    return take


def keys_for(
    rig: Rig,
    solver: Solver,
    values: Values,
    chosen: list[Channel],
    clip: Clip,
    first: int,
    style: Style,
    kept: np.ndarray,
) -> dict[Channel, list[curves.Keys]]:
    if not style.sparse or len(clip) < 3:
        return {
            channel: [curves.dense_keys(first, column) for column in values[channel].T] for channel in chosen
        }
    return {
        channel: [curves.bezier_keys(first, spline.columns(index)) for index in range(spline.values.shape[1])]
        for channel, spline in thinned(solver, values, chosen, clip, rig.size, kept).items()
    }


def _held_as_they_are(rig: Rig, solver: Solver) -> Values:
    """Bones that carry the body, such as a root, and that the present action moves. The take depends on them."""
    present = take_of(rig.object)
    names = (present.by_bone().keys() & rig.links.keys()) - solver.controls.keys() if present else set()
    bones = [rig.object.pose.bones[name] for name in sorted(names)]
    channels = [channel for bone in bones for channel in (rotation_of(bone), Channel(bone.name, LOCATION))]
    return {channel: channel.value_in(rig.object) for channel in channels}


def _fingers(rig: Rig) -> Values:
    """Except those that a strip in the NLA keys: the take would hide it."""
    animation = rig.object.animation_data
    tracks = [track for track in animation.nla_tracks if not track.mute] if animation else []
    strips = [strip for track in tracks for strip in track.strips if strip.action and not strip.mute]
    moving = {
        bone
        for strip in strips
        for bone, own in Take(strip.action, strip.action_slot).by_bone().items()
        if any(len(curve.keyframe_points) > 1 for curve in own)
    }
    relaxed = relaxed_fingers(rig.object, rig.bones, rig.map, rig.figure)
    return {channel: value for channel, value in relaxed.items() if channel.bone not in moving}


def check_room(first: int, clip: Clip) -> None:
    if first + len(clip) > LAST_FRAME:
        raise MotionCtrlError("The take would run past Blender's last frame; start earlier.")
