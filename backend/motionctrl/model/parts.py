"""The five body parts, and which HuMo263 columns each carries."""

import numpy as np

from motionctrl.core.skeleton import joints
from motionctrl.model import humo

SPINE = ("spine1", "spine2", "spine3")
PARTS = {
    "left_arm": ("left_collar", "left_shoulder", "left_elbow", "left_wrist"),
    "right_arm": ("right_collar", "right_shoulder", "right_elbow", "right_wrist"),
    "left_leg": ("left_hip", "left_knee", "left_ankle", "left_foot"),
    "right_leg": ("right_hip", "right_knee", "right_ankle", "right_foot"),
    "torso": ("neck", "left_collar", "right_collar", "head"),
}


def _columns(own_joints: tuple[str, ...]) -> np.ndarray:
    rows = np.subtract(joints(*SPINE, *own_joints), 1)
    return np.concatenate([humo.ROTATIONS[rows].ravel(), humo.POSITIONS[rows].ravel(), humo.ROOT, humo.CONTACTS])


PART_COLUMNS = np.stack([_columns(own_joints) for own_joints in PARTS.values()])  # (5, 71)
PART_COUNT, PART_WIDTH = PART_COLUMNS.shape
