"""Batched rotation maths. Quaternions are (w, x, y, z); matrices act on column vectors."""

import numpy as np

TINY = 1e-12
_AXIS_CROSSES = np.cross(np.eye(3)[:, None], np.eye(3))  # of each axis with each


def normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)), TINY)[..., None]


def wrap_angle(radians: np.ndarray) -> np.ndarray:
    return (radians + np.pi) % (2 * np.pi) - np.pi


def axis_angle_to_quaternion(vectors: np.ndarray) -> np.ndarray:
    angle = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.concatenate([np.cos(angle / 2), vectors * np.sinc(angle / (2 * np.pi)) / 2], axis=-1)


def quaternion_to_axis_angle(quaternions: np.ndarray) -> np.ndarray:
    short_way = np.where(quaternions[..., :1] < 0, -quaternions, quaternions)
    sine = np.linalg.norm(short_way[..., 1:], axis=-1, keepdims=True)
    return normalize(short_way[..., 1:]) * 2 * np.arctan2(sine, short_way[..., :1])


def _matrix_terms() -> np.ndarray:
    """(16, 9): what each product of two of a unit quaternion's numbers adds to its matrix, beyond the identity."""
    terms, axes = np.zeros((4, 4, 3, 3)), np.eye(3)
    terms[0, 1:] = _AXIS_CROSSES.swapaxes(1, 2)
    terms[1:, 1:] = np.einsum("ai,bj->abij", axes, axes) - np.einsum("ab,ij->abij", axes, axes)
    return 2 * terms.reshape(16, 9)


def _product_terms() -> np.ndarray:
    """(16, 4): what each product of two quaternions' numbers adds to their product."""
    terms, axes = np.zeros((4, 4, 4)), np.eye(3)
    terms[0] = terms[:, 0] = np.eye(4)
    terms[1:, 1:, 0], terms[1:, 1:, 1:] = -axes, _AXIS_CROSSES
    return terms.reshape(16, 4)


# One matrix product with these is several times quicker than writing the terms out.
_MATRIX_TERMS, _PRODUCT_TERMS, _CROSS_TERMS = _matrix_terms(), _product_terms(), _AXIS_CROSSES.reshape(9, 3)


def _bilinear(first: np.ndarray, second: np.ndarray, terms: np.ndarray) -> np.ndarray:
    products = np.einsum("...a,...b->...ab", first, second)
    return (products.reshape(-1, len(terms)) @ terms).reshape(*products.shape[:-2], terms.shape[1])


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """As `np.cross`, which takes several times as long on a clip's few vectors."""
    return _bilinear(first, second, _CROSS_TERMS)


def quaternion_to_matrix(quaternions: np.ndarray) -> np.ndarray:
    beyond_identity = _bilinear(quaternions, quaternions, _MATRIX_TERMS)
    return beyond_identity.reshape(*quaternions.shape[:-1], 3, 3) + np.eye(3)


def axis_angle_to_matrix(vectors: np.ndarray) -> np.ndarray:
    return quaternion_to_matrix(axis_angle_to_quaternion(vectors))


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
    return _bilinear(first, second, _PRODUCT_TERMS)


def invert(quaternions: np.ndarray) -> np.ndarray:
    return quaternions * np.array([1.0, -1.0, -1.0, -1.0])


def rotate(quaternions: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    twice = 2 * cross(quaternions[..., 1:], vectors)
    return vectors + quaternions[..., :1] * twice + cross(quaternions[..., 1:], twice)


def about_y(radians: np.ndarray | float) -> np.ndarray:
    """Quaternions for turns about the vertical; positive turns to the character's left."""
    return axis_angle_to_quaternion(np.asarray(radians)[..., None] * np.array([0.0, 1.0, 0.0]))


def frame_of(along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Rotation matrices whose first column is `along`, and whose second leans towards `across`."""
    along = normalize(along)
    normal = normalize(cross(along, across))
    return np.stack([along, cross(normal, along), normal], axis=-1)


def between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The shortest rotations that take directions `start` to directions `end`."""
    start, end = normalize(start), normalize(end)
    cosine = (start * end).sum(axis=-1, keepdims=True)
    return normalize(np.concatenate([1 + cosine + TINY, cross(start, end)], axis=-1))


def angle_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(quaternion_to_axis_angle(multiply(invert(first), second)), axis=-1)


def slerp(start: np.ndarray, end: np.ndarray, share: np.ndarray) -> np.ndarray:
    """`share` broadcasts against the quaternions' leading axes."""
    step = quaternion_to_axis_angle(multiply(invert(start), end))
    return multiply(start, axis_angle_to_quaternion(step * share[..., None]))


def blend_matrices(start: np.ndarray, end: np.ndarray, share: float) -> np.ndarray:
    """Slerp, for rotation matrices."""
    step = quaternion_to_axis_angle(matrix_to_quaternion(start.swapaxes(-1, -2) @ end))
    return start @ axis_angle_to_matrix(share * step)


def continuous(quaternions: np.ndarray) -> np.ndarray:
    """The same rotations, signed so that neighbours along the first axis share a hemisphere."""
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(axis=-1, keepdims=True) < 0, -1.0, 1.0)
    return np.concatenate([quaternions[:1], quaternions[1:] * np.cumprod(flips, axis=0)])


def euler_angles(matrices: np.ndarray, order: str) -> np.ndarray:
    """(frames, ..., 3) angles about X, Y and Z, to be applied in `order`, such as "XYZ".

    Of each rotation's two sets, the one nearer the frame before is taken, so that curves never jump.
    """
    axes = ["XYZ".index(axis) for axis in order]
    sign = 1 if order in "XYZXY" else -1
    m = matrices[..., axes, :][..., axes]
    last = np.arctan2(m[..., 1, 0], m[..., 0, 0])
    middle = np.arctan2(-m[..., 2, 0], np.hypot(m[..., 0, 0], m[..., 1, 0]))
    cos, sin = np.cos(last), np.sin(last)
    first = np.arctan2(sin * m[..., 0, 2] - cos * m[..., 1, 2], cos * m[..., 1, 1] - sin * m[..., 0, 1])
    plain = np.stack([first, middle, last], axis=-1)
    other = np.pi + plain * [1, -1, 1]
    stay, switch = (abs(wrap_angle(angles[1:] - plain[:-1])).sum(-1) for angles in (plain, other))
    switched = np.cumsum(np.insert(switch < stay, 0, False, axis=0), axis=0) % 2 == 1
    return sign * np.unwrap(np.where(switched[..., None], other, plain), axis=0)[..., np.argsort(axes)]
