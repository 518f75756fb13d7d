"""Writing BVH: Y up, in centimetres, with the SMPL joint names."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .clip import Clip
from .rotations import quaternion_to_matrix, wrap_angle
from .skeleton import NAMES, OFFSETS, PARENTS, TIPS

CENTIMETRES = 100
ROTATION_CHANNELS = "Zrotation Xrotation Yrotation"


def write_bvh(clip: Clip, path: Path) -> None:
    order = list(_depth_first(0))
    angles = np.degrees(_zxy_angles(quaternion_to_matrix(clip.rotations[:, order])))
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


def _zxy_angles(matrices: np.ndarray) -> np.ndarray:
    """Angles for Rz Rx Ry. Of each rotation's two sets, the one nearer the frame before, so that curves never jump."""
    z = np.arctan2(-matrices[..., 0, 1], matrices[..., 1, 1])
    x = np.arctan2(matrices[..., 2, 1], np.hypot(matrices[..., 0, 1], matrices[..., 1, 1]))
    cos, sin = np.cos(z), np.sin(z)
    y = np.arctan2(
        cos * matrices[..., 0, 2] + sin * matrices[..., 1, 2],
        cos * matrices[..., 0, 0] + sin * matrices[..., 1, 0],
    )
    plain, other = np.stack([z, x, y], axis=-1), np.stack([z + np.pi, np.pi - x, y + np.pi], axis=-1)
    switches = abs(wrap_angle(other[1:] - plain[:-1])).sum(-1) < abs(wrap_angle(plain[1:] - plain[:-1])).sum(
        -1
    )
    switched = np.pad(np.cumsum(switches, axis=0) % 2 == 1, [(1, 0), (0, 0)])
    return np.unwrap(np.where(switched[..., None], other, plain), axis=0)
