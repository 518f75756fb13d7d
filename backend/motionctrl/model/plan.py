"""A plan: a coarse sketch of a clip, which the planner draws from a prompt and the language model follows.

Each frame has 47 traits. A plan holds their averages around 8 evenly spaced moments, their highest
and lowest values, and the clip's length.
"""

import numpy as np
import torch

from motionctrl.core import rotations as rot
from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.contacts import clearances, foot_contacts
from motionctrl.core.parts import ARMS, LEGS
from motionctrl.core.placement import headings
from motionctrl.core.signals import smooth, steps
from motionctrl.core.skeleton import JOINT, SIDES, other_side
from motionctrl.model.device import constant_on
from motionctrl.model.parts import PARTS

SPEED_UNIT, TURN_UNIT = 0.5, 1.0  # m/s, rad/s
HEIGHT_UNIT, CLEARANCE_UNIT = 0.12, 0.06  # m

# Name, unit, and the parts that own it. A name that ends in "x" changes sign in a mirror.
_POSE = [
    ("speed_x", SPEED_UNIT, LEGS),
    ("speed_z", SPEED_UNIT, LEGS),
    ("turn_x", TURN_UNIT, LEGS),
    ("height", HEIGHT_UNIT, LEGS),
    ("clearance", 0.7, LEGS),
    *[(f"neck_{axis}", 0.12, ("torso",)) for axis in "xyz"],
    *[(f"{joint}_facing_{axis}", 0.3, ("torso",)) for joint in ("spine3", "head") for axis in "xy"],
    *[
        (f"{s}_{joint}_{axis}", unit, (f"{s}_arm",))
        for s in SIDES
        for joint, unit in (("wrist", 0.16), ("elbow", 0.14))
        for axis in "xyz"
    ],
    ("hand_gap", 0.2, ARMS),
    *[
        (f"{s}_{joint}_{axis}", 0.16, (f"{s}_leg",))
        for s in SIDES
        for joint in ("ankle", "knee")
        for axis in "xyz"
    ],
]
_EFFORT = [
    *[
        (f"{s}_{name}", unit, (f"{s}_arm",))
        for s in SIDES
        for name, unit in (("wrist_speed", 0.4), ("wrist_ripple", 0.05))
    ],
    *[
        (f"{s}_{name}", unit, (f"{s}_leg",))
        for s in SIDES
        for name, unit in (("ankle_speed", 0.5), ("contact", 0.6))
    ],
    ("head_speed", 0.6, ("torso",)),
    ("bounce", 0.25, LEGS),
]
_TRAITS = _POSE + _EFFORT
TRAIT = {name: index for index, (name, _, _) in enumerate(_TRAITS)}
TRAIT_COUNT, POSE_COUNT = len(_TRAITS), len(_POSE)
SPEED_TRAITS = [index for name, index in TRAIT.items() if name.endswith("_speed")]
ANKLE_SPEEDS = [TRAIT[f"{side}_ankle_speed"] for side in SIDES]
GAIT = slice(0, 3)  # the root's speeds
OWNERS = torch.tensor([[part in owners for _, _, owners in _TRAITS] for part in PARTS])  # (5, traits)

KNOTS = 8
HIGHEST, LOWEST, ROWS = KNOTS, KNOTS + 1, KNOTS + 2
PLAN_WIDTH = ROWS * TRAIT_COUNT + 1
SHORTEST_PLAN, LONGEST_PLAN = 6, 200  # frames
SAMPLES = 96  # frames that a plan is measured on
# A state is a frame's pose traits, how they change, and whether each half is known.
STATE_WIDTH = 2 * POSE_COUNT + 2

_UNITS = np.array([unit for _, unit, _ in _TRAITS])
_ARM_POSES = np.add.outer([TRAIT[f"{side}_wrist_x"] for side in SIDES], range(6))
_HANGING = [(x, -0.39, -0.03, x, -0.15, -0.1) for x in (0.25, -0.25)]  # m from the chest
_MIRROR_ORDER = [TRAIT[other_side(name)] for name in TRAIT]
_MIRROR_SIGNS = torch.tensor([-1.0 if name.endswith("_x") else 1.0 for name in TRAIT])


def traits(clip: Clip) -> torch.Tensor:
    """(frames, 47), of a clip at the model's rate. Arms are seen from the chest, the rest from the heading."""
    heading = headings(clip)
    to_world = rot.quaternion_to_matrix(rot.about_y(heading))
    body = (clip.positions - clip.pelvis[:, None]) @ to_world
    chest = (clip.positions - clip.positions[:, [JOINT["spine3"]]]) @ clip.world_matrices[:, JOINT["spine3"]]
    facing = clip.world_matrices[..., 2] @ to_world
    velocity = (steps(clip.pelvis)[:, None] @ to_world)[:, 0] * MODEL_FPS
    contacts = foot_contacts(clip)

    def speed(points: np.ndarray) -> np.ndarray:
        return np.sqrt(np.linalg.norm(steps(points), axis=-1) * MODEL_FPS)

    def axes(name: str, vectors: np.ndarray) -> dict[str, np.ndarray]:
        return {f"{name}_{axis}": column for axis, column in zip("xyz", vectors.T, strict=True)}

    values = {
        **axes("speed", velocity),
        "turn_x": 2 * np.arcsinh(steps(heading) * MODEL_FPS / 2),
        "height": clip.pelvis[:, 1],
        "clearance": np.arcsinh(clearances(clip).min(1) / CLEARANCE_UNIT),
        **axes("neck", body[:, JOINT["neck"]]),
        **axes("spine3_facing", facing[:, JOINT["spine3"]]),
        **axes("head_facing", facing[:, JOINT["head"]]),
        "hand_gap": np.linalg.norm(chest[:, JOINT["left_wrist"]] - chest[:, JOINT["right_wrist"]], axis=-1),
        "head_speed": speed(facing[:, JOINT["head"]]),
        "bounce": speed(clip.pelvis[:, 1:2]),
    }
    for side, touching in zip(SIDES, np.split(contacts, 2, axis=1), strict=True):
        for joint, points in (("wrist", chest), ("elbow", chest), ("ankle", body), ("knee", body)):
            values |= axes(f"{side}_{joint}", points[:, JOINT[f"{side}_{joint}"]])
        wrist, ankle = chest[:, JOINT[f"{side}_wrist"]], clip.positions[:, JOINT[f"{side}_ankle"]]
        values[f"{side}_ankle_y"] = ankle[:, 1]
        values[f"{side}_wrist_speed"] = speed(wrist)
        values[f"{side}_wrist_ripple"] = np.sqrt(np.linalg.norm(wrist - smooth(wrist, 2), axis=-1))
        values[f"{side}_ankle_speed"] = speed(ankle)
        values[f"{side}_contact"] = touching.any(1)
    return torch.from_numpy(np.stack([values[name] for name in TRAIT], axis=1) / _UNITS).float()


def knot_weights(progress: torch.Tensor) -> torch.Tensor:
    """(...) moments from 0 to 1, as (..., 8) linear weights of the knots around them."""
    knots = torch.arange(KNOTS, device=progress.device)
    return (1 - (progress.clamp(0, 1)[..., None] * (KNOTS - 1) - knots).abs()).clamp(min=0)


def measure_plans(frame_traits: torch.Tensor, starts: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """(windows, PLAN_WIDTH) plans of windows into (frames, 47) traits."""
    progress = (torch.arange(SAMPLES, device=starts.device) + 0.5) / SAMPLES
    sampled = frame_traits[starts[:, None] + (progress * lengths[:, None]).long()].float()
    weights = knot_weights(progress).T
    knots = (weights / weights.sum(1, keepdim=True)) @ sampled
    rows = torch.cat([knots, sampled.amax(1, keepdim=True), sampled.amin(1, keepdim=True)], dim=1)
    return torch.cat([rows.flatten(1), length_code(lengths)[:, None]], dim=1)


def rows_of(plans: torch.Tensor) -> torch.Tensor:
    """A (..., 10, 47) view of plans."""
    return plans[..., :-1].unflatten(-1, (ROWS, TRAIT_COUNT))


def length_code(frames: torch.Tensor) -> torch.Tensor:
    return 4 * (frames / 64).log()


def frames_of(plans: torch.Tensor) -> torch.Tensor:
    return (64 * (plans[..., -1] / 4).exp()).round().clamp(SHORTEST_PLAN, LONGEST_PLAN).long()


def clearance_of(knots: torch.Tensor) -> torch.Tensor:
    """Metres between the floor and the body, from (..., 47) traits."""
    return (knots[..., TRAIT["clearance"]] * _UNITS[TRAIT["clearance"]]).sinh() * CLEARANCE_UNIT


def states(
    now: torch.Tensor, before: torch.Tensor, known: torch.Tensor, moving: torch.Tensor
) -> torch.Tensor:
    """(..., STATE_WIDTH) from two frames' traits. Where `moving` is false only the pose is known."""
    known, moving = known[..., None].float(), (known & moving)[..., None].float()
    pose, change = (
        now[..., :POSE_COUNT].float() * known,
        3 * (now - before)[..., :POSE_COUNT].float() * moving,
    )
    pose[..., GAIT] *= moving
    return torch.cat([pose, change, known, moving], dim=-1)


def mirror_traits(values: torch.Tensor) -> torch.Tensor:
    return values[..., _MIRROR_ORDER] * _MIRROR_SIGNS.to(values)


def mirror_plans(plans: torch.Tensor) -> torch.Tensor:
    rows = mirror_traits(rows_of(plans))
    extremes = rows[..., KNOTS:, :]
    extremes = torch.where(_MIRROR_SIGNS.to(plans) < 0, extremes.flip(-2), extremes)
    return torch.cat([rows[..., :KNOTS, :].flatten(-2), extremes.flatten(-2), plans[..., -1:]], dim=-1)


def travel_between(start: torch.Tensor, end: torch.Tensor) -> torch.Tensor:
    """From two (..., 3) places as (x, z, heading): how far left, forward and round the second lies."""
    x, z, turn = (end - start).unbind(-1)
    cos, sin = start[..., 2].cos(), start[..., 2].sin()
    return torch.stack(
        [2 * (x * cos - z * sin).asinh(), 2 * (x * sin + z * cos).asinh(), turn.asinh()], dim=-1
    )


def gait_of(plans: torch.Tensor) -> torch.Tensor:
    return rows_of(plans)[..., :KNOTS, GAIT].mean(-2)


def traits_of(parts: torch.Tensor) -> torch.Tensor:
    """From (..., 5) flags of parts, the (..., 47) flags of the traits that no other part shares."""
    return (~parts).float() @ constant_on(parts.device, OWNERS).float() == 0


def refresh_hand_gap(rows: torch.Tensor) -> None:
    """Make the gap between the hands, in (..., 10, 47) rows, agree with the wrists again."""
    left, right = (rows[..., :KNOTS, TRAIT[f"{side}_wrist_x"] :][..., :3] for side in SIDES)
    gap = (left - right).norm(dim=-1) * _UNITS[TRAIT["left_wrist_x"]] / _UNITS[TRAIT["hand_gap"]]
    rows[..., TRAIT["hand_gap"]] = torch.cat(
        [gap, gap.amax(-1, keepdim=True), gap.amin(-1, keepdim=True)], dim=-1
    )


def arm_lifts(knots: torch.Tensor) -> torch.Tensor:
    """From (..., 47) traits, (..., 2): how far each wrist and elbow are from hanging, in the plan's units."""
    hanging = knots.new_tensor(_HANGING) / knots.new_tensor(_UNITS[_ARM_POSES])
    return (knots[..., _ARM_POSES] - hanging).norm(dim=-1)


def heighten_peaks(rows: torch.Tensor, gain: float) -> None:
    """Move the extremes of (..., 10, 47) rows out, by a share of how far they lie beyond the knots."""
    knots, highest, lowest = rows[..., :KNOTS, :], rows[..., HIGHEST, :], rows[..., LOWEST, :]
    highest += gain * (highest - knots.amax(-2)).clamp(min=0)
    lowest += gain * (lowest - knots.amin(-2)).clamp(max=0)


def plan_of(clip: Clip) -> torch.Tensor:
    """(1, PLAN_WIDTH)."""
    return measure_plans(traits(clip), torch.tensor([0]), torch.tensor([len(clip)]))


def set_turning(rows: torch.Tensor, rates: torch.Tensor) -> None:
    """Give a plan's (10, 47) rows these turning speeds at its knots, in radians a second."""
    turning = rows[:, TRAIT["turn_x"]]
    change = 2 * (rates / 2).asinh() / TURN_UNIT - turning[:KNOTS]
    turning += torch.cat([change, change.max()[None], change.min()[None]])


def net_turn(rows: torch.Tensor, frames: int) -> float:
    """About the radians turned to the left over so many frames, by a plan's (10, 47) rows."""
    return (
        float(torch.trapezoid(rows[:KNOTS, TRAIT["turn_x"]])) * TURN_UNIT * frames / MODEL_FPS / (KNOTS - 1)
    )
