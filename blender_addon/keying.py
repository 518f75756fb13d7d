"""Fitted clips as actions. Every result is a new action, and the one before it is kept."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import bpy
import numpy as np

from . import curves
from .actions import Take
from .core.blending import mix
from .core.clip import Clip
from .core.errors import MotionCtrlError
from .core.parts import LEGS, WHOLE_BODY
from .core.rotations import normalize
from .core.skeleton import JOINT_COUNT
from .layers import take_of
from .reading import keyed_frames, read_fitted
from .rigging.channels import (
    LOCATION,
    QUATERNION,
    SCALE,
    Channel,
    Values,
    from_mode,
    nearest_form,
    rotation_of,
    to_mode,
)
from .rigging.fingers import relaxed_fingers
from .rigging.kinematics import transform
from .rigging.rig import Rig
from .rigging.solving import Solver, location_axes
from .rigging.thinning import thinned

LAST_FRAME = 1_048_574  # Blender's
UNCHANGED = 1e-5
FADE_FRAMES = 24  # over which a miss at a range's start dies away, where nothing follows the range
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
    _check_room(first, clip)
    solver, held = fresh_solver(rig, style)
    solver, values = solver.solved(clip, range(first, first + len(clip)), None, held)
    keys = _keys(rig, solver, values, list(values), clip, first, style, np.zeros(len(clip), bool))
    for channel, value in (_held_as_they_are(rig, solver) | _fingers(rig) | held).items():
        keys[channel] = [curves.dense_keys(first, number[None], curves.CONSTANT) for number in value]
    take = Take.new(name, rig.object)
    for channel, columns in keys.items():
        for index, column in enumerate(columns):
            curves.write(take.curve(channel, index), column)
    return take


def edited_take(
    rig: Rig,
    source: Take,
    clip: Clip,
    first: int,
    ranges: Sequence[range],
    style: Style,
    joints: Iterable[int] = range(JOINT_COUNT),
    keep_later: bool = True,
    kept: Sequence[range] = (),
) -> Take:
    """A copy of `source` in which `joints` follow the clip, which starts on frame `first`, over `ranges`.

    Frames of the clip that lie beside a range stand for the source's own, and the new keys meet them.
    The keys in `kept` ranges follow the clip so closely that they fall where the animator's did.
    """
    _check_room(first, clip)
    frames = range(max(first, ranges[0].start - 1), min(first + len(clip), ranges[-1].stop + 1))
    clip, joints, keyed = (
        clip[frames.start - first : frames.stop - first],
        list(joints),
        keyed_frames(rig, source),
    )
    solver, switches = _editing_solver(rig, source, frames)
    old = read_fitted(rig, frames, clip.fps, source) if len(joints) < JOINT_COUNT else None
    clip = mix(old, clip, np.ones(len(clip)), joints) if old else clip
    solver, values = solver.solved(clip, frames, source, switches)
    before = solver.solve(old) if old else {}
    chosen = [c for c, rows in values.items() if c not in before or abs(rows - before[c]).max() > UNCHANGED]

    patches = []
    for span in ranges:
        rows = slice(span.start - frames.start, span.stop - frames.start)
        own = {channel: all_rows[rows] for channel, all_rows in values.items()}
        for channel in chosen:
            own[channel] = _meeting(rig, source, channel, values[channel], frames, span, keep_later)
        exact = np.array([any(frame in other for other in kept) for frame in span])
        keys = _keys(rig, solver.within(rows), own, chosen, clip[rows], span.start, style, exact)
        for switch, value in switches.items():
            if (source.played(rig.object, switch, np.array(span)) != value).any():
                keys[switch] = [curves.dense_keys(span.start, value.repeat(len(span)), curves.CONSTANT)]
        patches.append((span, keys))

    take = source.copy()
    take.action.use_frame_range &= keep_later
    for span, keys in patches:
        for channel, columns in keys.items():
            after = source.played(rig.object, channel, np.array([span.stop]))[0]
            # A quaternion and its negative are one rotation, but blending between them is not.
            jumps = np.linalg.norm([column["co"][-1, 1] for column in columns] - after) > 1.4
            for index, column in enumerate(columns):
                curve = take.curve(channel, index)
                if not curve.keyframe_points:
                    curves.write(curve, curves.dense_keys(span.start, channel.value_in(rig.object)[[index]]))
                sides = span.start > keyed[0], keep_later and span.stop <= keyed[-1]
                curves.splice(
                    curve, column, *sides, snap=channel.is_switch or (channel.name != LOCATION and jumps)
                )
    return take


def _editing_solver(rig: Rig, source: Take, frames: range) -> tuple[Solver, Values]:
    """Limbs stay in FK or IK as the action has them when the range begins."""
    armature, times, keyed = rig.object, np.array(frames), source.by_bone()
    controls, switches = rig.controls(lambda switch: source.played(armature, switch, times[:1])[0, 0])

    @cache
    def basis_of(name: str) -> np.ndarray:
        bone = armature.pose.bones[name]
        rotation, location, scale = (
            source.played(armature, channel, times) if name in keyed else channel.value_in(armature)
            for channel in (rotation_of(bone), Channel(name, LOCATION), Channel(name, SCALE))
        )
        linear = from_mode(rotation, bone.rotation_mode) * scale[..., None, :]
        return transform(linear, location @ location_axes(bone, rig.links[name].offset))

    return Solver(armature, controls, basis_of), switches


def _meeting(
    rig: Rig, source: Take, channel: Channel, values: np.ndarray, frames: range, span: range, keep_later: bool
) -> np.ndarray:
    """The values over `span`, bent to meet what the source plays beside it.

    One pose can be keyed in several ways, and a trip through SMPL's proportions moves it a little.
    """
    played = source.played(rig.object, channel, np.array([span.start - 1, span.stop]))
    played = normalize(played) if channel.name == QUATERNION else played
    rows = np.clip(np.arange(span.start - 1, span.stop + 1) - frames.start, 0, len(frames) - 1)
    values = nearest_form(values[rows], played[0], channel)
    misses = np.array([played[0] - values[0], nearest_form(played[1:], values[-1], channel)[0] - values[-1]])
    meets_end = keep_later and span.stop in frames
    misses *= [[span.start - 1 in frames], [meets_end]]
    share = np.minimum(np.arange(len(values)) / (len(values) - 1 if meets_end else FADE_FRAMES), 1)
    return (values + misses[0] + share[:, None] * (misses[1] - misses[0]))[1:-1]


def _keys(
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


def _check_room(first: int, clip: Clip) -> None:
    if first + len(clip) > LAST_FRAME:
        raise MotionCtrlError("The take would run past Blender's last frame; start earlier.")
