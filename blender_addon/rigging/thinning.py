"""Sparse keys for a rig's controls: which points must stay where, and which frames mean something."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..core import rotations as rot
from ..core.clip import Clip
from ..core.contacts import foot_contacts
from ..core.humanoid.figure import FORWARD, LEFT, UP
from ..core.parts import ARMS, LEGS
from ..core.reach import LIMBS
from ..core.signals import running_min, smooth, steps
from ..core.skeleton import JOINT, NAMES, PARENTS, TIPS
from ..core.sparse import Goal, Spline, fit_spline
from .channels import LOCATION, QUATERNION, Channel, Values
from .controls import TRUNK, Controls
from .kinematics import Posing
from .solving import Solver

# Metres that a point may stray. Points that a limb hangs from leave it some of its centimetre.
JOINT_SLACK, SHOULDER_SLACK, BEND_SLACK, TIP_SLACK, KEPT_SLACK = 0.009, 0.006, 0.005, 0.015, 0.0003
IK_SLACK = 0.0065  # for a knee or an elbow that Blender's solver places
# For planted feet and the hips over them, by the body's speed in m/s: a stride has fewer keys to spare.
PACES, PLANTED_SLACKS, HIP_SLACKS = (0.3, 1.5), (0.0012, 0.0033), (0.002, 0.0045)
# A brisk walk that takes more keys a second than this gets more slack at its feet, and no smooth handles.
KEY_RATE, NO_WALK_RATE, BRISK_GIVES = 6, 9, (1.7, 2.1)
STRAIGHTEST = 0.002  # that a knee is taken to stand out, which keeps its sensitivity finite
TURN_LIMIT, SHIFT_LIMIT = 0.08, 0.04  # radians and metres, for what moves no watched point
CONTACT_COST, EXTREME_COST = 0.15, 0.6  # of a key there, against 1 elsewhere
LEG_KINK_COST, KINK_COST = 0.05, 0.5  # legs need their keys; elsewhere smooth handles are worth more of them

# A point's positions under a pose, and its slack on each frame.
Point = tuple[Callable[[Posing], np.ndarray], np.ndarray | float]


def thinned(
    solver: Solver, values: Values, chosen: list[Channel], clip: Clip, size: float, kept: np.ndarray
) -> dict[Channel, Spline]:
    """Splines for the `chosen` channels. `size` is the body's against SMPL's; `kept` frames must hardly change."""
    controls, dense, values = solver.controls, solver.posing(values), dict(values)
    unit = controls.figure.scale * controls.figure.pose_scale
    strictness = np.clip(1 / size, 0.5, 1)  # a centimetre is less to a large body
    feet = dict(zip(LEGS, foot_contacts(clip).T.reshape(2, 2, -1), strict=True))
    pace = smooth(np.linalg.norm(steps(clip.pelvis[:, ::2]), axis=1), max(1, round(clip.fps / 4))) * clip.fps
    hip_slack, planted_slack = (np.interp(pace, PACES, slacks) for slacks in (HIP_SLACKS, PLANTED_SLACKS))
    splines = {}
    for part in (TRUNK, *LIMBS):
        if not (own := [channel for channel in chosen if controls[channel.bone].part == part]):
            continue
        edges = np.cumsum([0, *(values[channel].shape[1] for channel in own)])
        columns = {channel: slice(*edges[number : number + 2]) for number, channel in enumerate(own)}
        planted = feet.get(part, np.zeros((2, len(clip)), bool))
        end_slacks = np.where(planted, planted_slack, JOINT_SLACK)
        points = (
            _trunk_points(controls, hip_slack) if part == TRUNK else _limb_points(controls, part, end_slacks)
        )
        slack = np.column_stack([np.where(kept, KEPT_SLACK, allowed) for _, allowed in points])
        is_tight = slack <= max(HIP_SLACKS)
        goal = Goal(
            clip.fps,
            _positions(points, dense),
            unit * np.where(is_tight, slack, slack * strictness),
            np.concatenate([np.full(values[channel].shape[1], _limit(channel, unit)) for channel in own]),
            _key_costs(clip, part, planted.any(0)),
            LEG_KINK_COST if part in LEGS or kept.any() else KINK_COST,
            makes_up=part != TRUNK,
        )
        watch = partial(_watched, solver, values, columns, points)
        rows = np.concatenate([values[channel] for channel in own], axis=1)
        spline = fit_spline(rows, watch, goal)
        for give in () if kept.any() else BRISK_GIVES:
            if KEY_RATE < len(spline.frames) / clip.seconds < NO_WALK_RATE:
                looser = np.where(
                    is_tight, np.minimum(give * slack, JOINT_SLACK * strictness), slack * strictness
                )
                thrifty = replace(
                    goal, tolerances=unit * looser, key_costs=np.sqrt(goal.key_costs), kink_cost=0
                )
                spline = fit_spline(rows, watch, thrifty)
        played = spline.played()
        for channel, span in columns.items():
            splines[channel], values[channel] = spline.columns(span), played[:, span]
    return splines


def _watched(
    solver: Solver,
    values: Values,
    columns: dict[Channel, slice],
    points: list[Point],
    rows: np.ndarray,
    frames: slice,
) -> np.ndarray:
    tried = {
        channel: rows[..., columns[channel]] if channel in columns else all_rows[frames]
        for channel, all_rows in values.items()
    }
    return np.broadcast_to(
        _positions(points, solver.posing(tried, frames)), (*rows.shape[:-1], len(points), 3)
    )


def _positions(points: list[Point], posing: Posing) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*(position(posing) for position, _ in points)), axis=-2)


def _limit(channel: Channel, unit: float) -> float:
    return {LOCATION: SHIFT_LIMIT * unit, QUATERNION: TURN_LIMIT / 2}.get(channel.name, TURN_LIMIT)


def _on_bone(bone: str, point: np.ndarray) -> Callable[[Posing], np.ndarray]:
    return lambda posing: posing.carried(bone, point)


def _tips(controls: Controls, bone: str, joint: int, along: np.ndarray, across: np.ndarray) -> list[Point]:
    """Two points past a joint, that tell how it is turned."""
    figure = controls.figure
    offsets = (0.1 * along, 0.06 * across)
    ends = (figure.heads[joint] + figure.scale * figure.rest_direction(joint, offset) for offset in offsets)
    return [(_on_bone(bone, end), TIP_SLACK) for end in ends]


def _trunk_points(controls: Controls, hip_slack: np.ndarray) -> list[Point]:
    joints = [JOINT[name] for name in ("spine2", "spine3", "neck", "head") if name in controls.map.bones]
    points: list[Point] = [
        (_on_bone(controls.bone_of(j), controls.figure.heads[j]), JOINT_SLACK) for j in joints
    ]
    points += _tips(controls, controls.bone_of(joints[-1]), joints[-1], UP, FORWARD) if joints else []
    points += [
        (partial(controls.top_of, part), hip_slack if part in LEGS else SHOULDER_SLACK) for part in LIMBS
    ]
    return points + [(partial(_ik_bend, controls, part), BEND_SLACK) for part in controls.ik]


def _limb_points(controls: Controls, part: str, slacks: np.ndarray) -> list[Point]:
    """`slacks` is (2, frames): for the limb's end, and for its toe."""
    limb, heads, ik = LIMBS[part], controls.figure.heads, controls.ik.get(part)
    top, middle = controls.bone_of(limb.top), controls.bone_of(limb.middle)
    end = ik.target if ik else controls.bone_of(limb.end) or middle
    points: list[Point] = [
        (partial(_ik_middle, controls, part), IK_SLACK)
        if ik
        else (_on_bone(top, heads[limb.middle]), JOINT_SLACK),
        (_on_bone(end, heads[limb.end]), slacks[0]),
    ]
    if follower := controls.map.followers.get(NAMES[limb.end]):
        points.append((_on_bone(follower, heads[limb.end]), slacks[0]))
    if part in ARMS:
        tips = _tips(controls, end, limb.end, rot.normalize(TIPS[limb.end]), FORWARD)
        return [*points, (partial(controls.top_of, part), JOINT_SLACK), *tips]
    toe = PARENTS.index(limb.end)
    return [
        *points,
        (_on_bone(end, heads[toe]), slacks[1]),
        *_tips(controls, end, limb.end, FORWARD, LEFT)[1:],
    ]


def _ik_triangle(controls: Controls, part: str, posing: Posing) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A limb's direction, the point on that line beside its knee or elbow, and how far that joint stands out.

    On a straight limb, a millimetre at either end moves that joint a long way.
    """
    limb, figure = LIMBS[part], controls.figure
    bones = np.diff(figure.heads[limb.joints], axis=0)
    upper, lower = np.linalg.norm(bones, axis=1) * figure.pose_scale
    top = controls.top_of(part, posing)
    line = posing.carried(controls.ik[part].target, figure.heads[limb.end]) - top
    length = np.maximum(np.linalg.norm(line, axis=-1, keepdims=True), rot.TINY)
    share = (length**2 + upper**2 - lower**2) / (2 * length)
    out = np.sqrt(np.maximum(upper**2 - share**2, 0) + (STRAIGHTEST * figure.scale) ** 2)
    return line / length, top + share * line / length, out


def _ik_bend(controls: Controls, part: str, posing: Posing) -> np.ndarray:
    return _ik_triangle(controls, part, posing)[2] * UP


def _ik_middle(controls: Controls, part: str, posing: Posing) -> np.ndarray:
    """Where an IK solver puts the knee or the elbow."""
    ik, (along, beside, out) = controls.ik[part], _ik_triangle(controls, part, posing)
    if ik.pole:
        towards = posing.matrix(ik.pole)[..., :3, 3] - beside
    else:
        towards = posing.turn(ik.base or controls.bone_of(LIMBS[part].top)) @ controls.bulge(part)
    return beside + out * rot.normalize(towards - along * (towards * along).sum(-1, keepdims=True))


def _key_costs(clip: Clip, part: str, planted: np.ndarray) -> np.ndarray:
    """Keys are cheap where a foot lands or lifts, and where the part's end slows to turn back."""
    if part == TRUNK:
        speed = abs(steps(clip.pelvis[:, 1]))
    else:
        limb = LIMBS[part]
        speed = np.linalg.norm(steps(clip.positions[:, limb.end] - clip.positions[:, limb.top]), axis=-1)
    speed = smooth(speed, 1)
    extreme = speed == running_min(speed, max(1, round(0.15 * clip.fps)))
    contact = planted & ~running_min(planted, 1)
    return np.where(contact, CONTACT_COST, np.where(extreme, EXTREME_COST, 1.0))
