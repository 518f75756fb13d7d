"""Fitted clips as changes to an action. They go into a copy, so the action itself is kept."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from . import curves
from .actions import Take
from .core.blending import mix
from .core.clip import Clip
from .core.rotations import normalize
from .core.skeleton import JOINT_COUNT
from .keying import UNCHANGED, Style, check_room, keys_for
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
)
from .rigging.kinematics import transform
from .rigging.rig import Rig
from .rigging.solving import Solver, location_axes

FADE_FRAMES = 24  # over which a miss at a range's start dies away, where nothing follows the range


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
    check_room(first, clip)
    frames = range(max(first, ranges[0].start - 1), min(first + len(clip), ranges[-1].stop + 1))
    clip, joints = clip[frames.start - first : frames.stop - first], list(joints)
    solver, switches = _editing_solver(rig, source, frames)
    old = read_fitted(rig, frames, clip.fps, source) if len(joints) < JOINT_COUNT else None
    clip = mix(old, clip, np.ones(len(clip)), joints) if old else clip
    solver, values = solver.solved(clip, frames, source, switches)
    before = solver.solve(old) if old else {}
    chosen = [c for c, rows in values.items() if c not in before or abs(rows - before[c]).max() > UNCHANGED]
    parts = {channel: solver.controls[channel.bone].part for channel in chosen}
    part_of_switch = {limb.switch_bone: part for part, limb in rig.map.limbs.items()}

    take, keyed = source.copy(), keyed_frames(rig, source)
    take.action.use_frame_range &= keep_later
    for span in ranges:
        # A limb that the source switches meanwhile is held as it began. Its idle controls are nothing to meet.
        switched = {
            switch: value
            for switch, value in switches.items()
            if part_of_switch[switch.bone] in parts.values()
            and (source.played(rig.object, switch, np.arange(span.start, span.stop + 1)) != value).any()
        }
        loose = {part_of_switch[switch.bone] for switch in switched}
        rows = slice(span.start - frames.start, span.stop - frames.start)
        own = {channel: all_rows[rows] for channel, all_rows in values.items()}
        for channel, part in parts.items():
            own[channel] = _meeting(
                rig, source, channel, values[channel], frames, span, keep_later and part not in loose
            )
        exact = np.array([any(frame in other for other in kept) for frame in span])
        keys = keys_for(rig, solver.within(rows), own, chosen, clip[rows], span.start, style, exact)
        for switch, value in switched.items():
            keys[switch] = [curves.dense_keys(span.start, value.repeat(len(span)), curves.CONSTANT)]
        _splice(rig, take, keys, span, span.start > keyed[0], keep_later and span.stop <= keyed[-1])
    return take


def _splice(
    rig: Rig,
    take: Take,
    keys: dict[Channel, list[curves.Keys]],
    span: range,
    keep_earlier: bool,
    keep_later: bool,
) -> None:
    for channel, columns in keys.items():
        after = take.played(rig.object, channel, np.array([span.stop]))[0]
        # A quaternion and its negative are one rotation, but blending between them is not.
        jumps = channel.name != LOCATION and bool(
            np.linalg.norm([c["co"][-1, 1] for c in columns] - after) > 1.4
        )
        for index, column in enumerate(columns):
            curve = take.curve(channel, index)
            if not curve.keyframe_points:
                curves.write(curve, curves.dense_keys(span.start, channel.value_in(rig.object)[[index]]))
            curves.splice(curve, column, keep_earlier, keep_later, snap=channel.is_switch or jumps)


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
