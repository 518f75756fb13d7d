"""The points of the body that the estimator finds, and where they sit on the skeleton."""

import numpy as np

from motionctrl.core.skeleton import JOINT, other_side

# The left side's: BlazePose's number, the joint that carries the point, and its offset from that joint.
_LEFT = {
    "ear": (7, "head", (0.07, 0.06, -0.01)),
    "shoulder": (11, "left_shoulder", (-0.015, 0, 0)),
    "elbow": (13, "left_elbow", (0, 0, 0)),
    "wrist": (15, "left_wrist", (0, 0, 0)),
    "hand": (19, "left_wrist", (0.085, -0.01, 0.015)),
    "hip": (23, "pelvis", (0.09, -0.055, -0.005)),
    "knee": (25, "left_knee", (0, 0, 0)),
    "ankle": (27, "left_ankle", (0, 0, 0)),
    "heel": (29, "left_ankle", (0, -0.05, -0.035)),
    "toe": (31, "left_ankle", (0.03, -0.06, 0.16)),
}
_ALL = {
    "nose": (0, "head", (0.0, 0.05, 0.1)),
    **{f"left_{name}": row for name, row in _LEFT.items()},
    **{
        f"right_{name}": (n + 1, other_side(joint), (-x, y, z))
        for name, (n, joint, (x, y, z)) in _LEFT.items()
    },
}
LANDMARKS = list(_ALL)
BLAZEPOSE_NUMBERS = [number for number, _, _ in _ALL.values()]
CARRIERS = [JOINT[joint] for _, joint, _ in _ALL.values()]
SITES = np.array([offset for _, _, offset in _ALL.values()], np.float32)
OPPOSITES = [LANDMARKS.index(other_side(name)) for name in LANDMARKS]


def both(*names: str) -> list[int]:
    """The left landmarks of these names, then the right."""
    return [LANDMARKS.index(f"{side}_{name}") for side in ("left", "right") for name in names]


HIPS, SHOULDERS = both("hip"), both("shoulder")
LEGS, ARMS = both("knee", "ankle", "heel", "toe"), both("elbow", "wrist", "hand")
LIMB_JOINTS = both("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
