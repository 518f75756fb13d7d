"""The five body parts, and which HuMo263 columns each carries."""

import numpy as np

from motionctrl.core.parts import OWNED
from motionctrl.core.skeleton import joints
from motionctrl.model import humo

SPINE = ("spine1", "spine2", "spine3")
# Unlike ownership, parts overlap: all carry the spine, and the torso carries the collars too.
PARTS = {**OWNED, "torso": ("neck", "left_collar", "right_collar", "head")}


def _columns(own_joints: tuple[str, ...]) -> np.ndarray:
    rows = np.subtract(joints(*SPINE, *own_joints), 1)
    return np.concatenate(
        [humo.ROTATIONS[rows].ravel(), humo.POSITIONS[rows].ravel(), humo.ROOT, humo.CONTACTS]
    )


PART_COLUMNS = np.stack([_columns(own_joints) for own_joints in PARTS.values()])  # (5, 71)
PART_COUNT, PART_WIDTH = PART_COLUMNS.shape
