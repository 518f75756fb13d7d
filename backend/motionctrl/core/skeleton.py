"""The 22-joint SMPL skeleton: metres, Y up, facing +Z, the character's left along +X."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np

_SMPL = json.loads(files(f"{__package__}.rigs").joinpath("smpl.json").read_text(encoding="utf-8"))

NAMES: list[str] = [joint["name"] for joint in _SMPL["joints"]]
PARENTS: list[int] = [joint["parent"] for joint in _SMPL["joints"]]
OFFSETS = np.array([joint["offset"] for joint in _SMPL["joints"]])
SIDES = ("left", "right")
JOINT_COUNT = len(NAMES)
JOINT = {name: index for index, name in enumerate(NAMES)}
# Where the pelvis lies when an AMASS file's `trans` is zero.
REST_PELVIS = np.array(_SMPL["rest_pelvis"])


def joints(*names: str) -> list[int]:
    return [JOINT[name] for name in names]


def other_side(name: str) -> str:
    side, _, rest = name.partition("_")
    return {"left": f"right_{rest}", "right": f"left_{rest}"}.get(side, name)


MIRRORED = joints(*map(other_side, NAMES))
# The joints that carry contacts, and their heights over the floor when standing.
FEET = joints("left_ankle", "left_foot", "right_ankle", "right_foot")
FEET_HEIGHTS = np.array([_SMPL["standing_height"][NAMES[joint].partition("_")[2]] for joint in FEET])
# Where the bones that have no child joint end, from their own joint.
TIPS = {JOINT[name]: np.array(offset) for name, offset in _SMPL["tips"].items()}


@dataclass(frozen=True, eq=False)
class Proportions:
    offsets: np.ndarray  # (22, 3) of each joint from its parent, in SMPL's rest pose
    feet_heights: np.ndarray  # (4) as FEET_HEIGHTS


SMPL_PROPORTIONS = Proportions(OFFSETS, FEET_HEIGHTS)


def forward_kinematics(local: Sequence[Any], pelvis: Any, offsets: Any = OFFSETS) -> tuple[list, list]:
    """World rotation matrices and positions, a list entry a joint, for numpy arrays or torch tensors."""
    world, positions = [local[0]], [pelvis]
    for joint, parent in enumerate(PARENTS[1:], start=1):
        positions.append(positions[parent] + world[parent] @ offsets[joint])
        world.append(world[parent] @ local[joint])
    return world, positions


def rest_positions() -> np.ndarray:
    """(22, 3) joints in the rest pose, standing on the floor with the pelvis over the origin."""
    positions = np.stack(forward_kinematics([np.eye(3)] * JOINT_COUNT, np.zeros(3))[1])
    positions[:, 1] += FEET_HEIGHTS[0] - positions[FEET[0], 1]
    return positions
