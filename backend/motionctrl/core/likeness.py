"""How alike two moments of motion are, wherever they stand and face."""

import numpy as np

from . import rotations as rot
from .clip import Clip
from .placement import headings
from .signals import steps
from .skeleton import JOINT_COUNT

LOOKAHEAD = 0.15  # s; speeds count as the distance that they cover in this time


def pose_distances(first: Clip, second: Clip) -> np.ndarray:
    """Roughly the metres between joints, in pose and in speed, for every pair of the clips' frames."""
    a, b = _keys(first), _keys(second)
    return np.sqrt(np.maximum((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T, 0) / JOINT_COUNT)


def efforts(clip: Clip) -> np.ndarray:
    """Per frame, the joints' mean speed in metres a second."""
    return np.linalg.norm(steps(clip.positions), axis=-1).mean(1) * clip.fps


def _keys(clip: Clip) -> np.ndarray:
    pose = clip.positions - clip.pelvis[:, None] * [1, 0, 1]
    both = np.concatenate([pose, steps(clip.positions) * clip.fps * LOOKAHEAD], axis=1)
    return (both @ rot.quaternion_to_matrix(rot.about_y(headings(clip)))).reshape(len(clip), -1)
