"""Writing BVH: Y up, in centimetres, with the SMPL joint names."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .clip import Clip
from .rotations import euler_angles, quaternion_to_matrix
from .skeleton import NAMES, OFFSETS, PARENTS, TIPS

CENTIMETRES = 100
ROTATION_CHANNELS = "Zrotation Xrotation Yrotation"


def write_bvh(clip: Clip, path: Path) -> None:
    order = list(_depth_first(0))
    angles = np.degrees(euler_angles(quaternion_to_matrix(clip.rotations[:, order]), "YXZ")[..., [2, 0, 1]])
    header = [
        "HIERARCHY",
        *_joint_lines(0),
        "MOTION",
        f"Frames: {len(clip)}",
        f"Frame Time: {1 / clip.fps:.8f}",
    ]
    rows = np.column_stack([clip.pelvis * CENTIMETRES, angles.reshape(len(clip), -1)])
    np.savetxt(path, rows, fmt="%.5f", header="\n".join(header), comments="")


def _children(joint: int) -> list[int]:
    return [child for child, parent in enumerate(PARENTS) if parent == joint]


def _depth_first(joint: int) -> Iterator[int]:
    yield joint
    for child in _children(joint):
        yield from _depth_first(child)


def _joint_lines(joint: int) -> list[str]:
    def offset(metres: np.ndarray) -> str:
        return "OFFSET " + " ".join(f"{value * CENTIMETRES:.4f}" for value in metres)

    channels = (
        f"CHANNELS 3 {ROTATION_CHANNELS}"
        if joint
        else f"CHANNELS 6 Xposition Yposition Zposition {ROTATION_CHANNELS}"
    )
    below = [line for child in _children(joint) for line in _joint_lines(child)] or [
        "End Site",
        "{",
        f"\t{offset(TIPS[joint])}",
        "}",
    ]
    return [
        f"{'JOINT' if joint else 'ROOT'} {NAMES[joint]}",
        "{",
        *(f"\t{line}" for line in [offset(OFFSETS[joint]), channels, *below]),
        "}",
    ]
