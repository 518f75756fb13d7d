"""Batched rotation maths. Quaternions are (w, x, y, z); matrices act on column vectors."""

import numpy as np

TINY = 1e-12


def normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), TINY)


def wrap_angle(radians: np.ndarray) -> np.ndarray:
    return (radians + np.pi) % (2 * np.pi) - np.pi


def axis_angle_to_quaternion(vectors: np.ndarray) -> np.ndarray:
    angle = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.concatenate([np.cos(angle / 2), vectors * np.sinc(angle / (2 * np.pi)) / 2], axis=-1)


def quaternion_to_axis_angle(quaternions: np.ndarray) -> np.ndarray:
    short_way = np.where(quaternions[..., :1] < 0, -quaternions, quaternions)
    sine = np.linalg.norm(short_way[..., 1:], axis=-1, keepdims=True)
    return normalize(short_way[..., 1:]) * 2 * np.arctan2(sine, short_way[..., :1])


def quaternion_to_matrix(quaternions: np.ndarray) -> np.ndarray:
    w, x, y, z = np.moveaxis(quaternions, -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.stack([np.stack(row, axis=-1) for row in rows], axis=-2)


def matrix_to_quaternion(matrices: np.ndarray) -> np.ndarray:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(matrices, (-2, -1), (0, 1))
    # Each row is the quaternion times one of its components; the largest is the best conditioned.
    rows = [
        [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
        [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
        [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
        [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
    ]
    outer = np.stack([np.stack(row, axis=-1) for row in rows], axis=-2)
    best = np.diagonal(outer, axis1=-2, axis2=-1).argmax(axis=-1)
    return normalize(np.take_along_axis(outer, best[..., None, None], axis=-2)[..., 0, :])


def multiply(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The quaternion that rotates by `second`, then by `first`."""
    w1, v1, w2, v2 = first[..., :1], first[..., 1:], second[..., :1], second[..., 1:]
    scalar = w1 * w2 - (v1 * v2).sum(axis=-1, keepdims=True)
    return np.concatenate([scalar, w1 * v2 + w2 * v1 + np.cross(v1, v2)], axis=-1)


def invert(quaternions: np.ndarray) -> np.ndarray:
    return quaternions * np.array([1.0, -1.0, -1.0, -1.0])


def rotate(quaternions: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    twice = 2 * np.cross(quaternions[..., 1:], vectors)
    return vectors + quaternions[..., :1] * twice + np.cross(quaternions[..., 1:], twice)


def about_y(radians: np.ndarray | float) -> np.ndarray:
    """Quaternions for turns about the vertical; positive turns to the character's left."""
    return axis_angle_to_quaternion(np.asarray(radians)[..., None] * np.array([0.0, 1.0, 0.0]))


def between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The shortest rotations that take directions `start` to directions `end`."""
    start, end = normalize(start), normalize(end)
    cosine = (start * end).sum(axis=-1, keepdims=True)
    return normalize(np.concatenate([1 + cosine + TINY, np.cross(start, end)], axis=-1))


def angle_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(quaternion_to_axis_angle(multiply(invert(first), second)), axis=-1)


def slerp(start: np.ndarray, end: np.ndarray, share: np.ndarray) -> np.ndarray:
    """`share` broadcasts against the quaternions' leading axes."""
    step = quaternion_to_axis_angle(multiply(invert(start), end))
    return multiply(start, axis_angle_to_quaternion(step * share[..., None]))


def continuous(quaternions: np.ndarray) -> np.ndarray:
    """The same rotations, signed so that neighbours along the first axis share a hemisphere."""
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(axis=-1, keepdims=True) < 0, -1.0, 1.0)
    return np.concatenate([quaternions[:1], quaternions[1:] * np.cumprod(flips, axis=0)])
