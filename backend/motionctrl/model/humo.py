"""HuMo263: a clip as 263 numbers a frame, at 20 frames a second, and back."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import normalize

from motionctrl.core import rotations as rot
from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.skeleton import FEET, FEET_HEIGHTS, JOINT_COUNT, MIRRORED, OFFSETS, PARENTS, joints

WIDTH = 263
# Column numbers of each block. Rotations and positions skip the pelvis: joint j is row j - 1.
ROOT, ROTATIONS, POSITIONS, VELOCITIES, CONTACTS = (
    block.reshape(shape)
    for block, shape in zip(
        np.split(np.arange(WIDTH), [4, 130, 193, 259]), [(4,), (21, 6), (21, 3), (22, 3), (4,)], strict=True
    )
)
TURN, STEP_X, STEP_Z, HEIGHT = ROOT.tolist()
# Their rotations are stored against the heading, and their positions give the pelvis's tilt.
PELVIS_CHILDREN = joints("left_hip", "right_hip", "spine1")
CONTACT_SPEED = 0.25  # m/s


@dataclass(frozen=True)
class Origin:
    """Where a clip's first frame stands, which the features leave out."""

    x: float = 0.0
    z: float = 0.0
    heading: float = 0.0


def headings(clip: Clip) -> np.ndarray:
    """The pelvis's twist about the vertical, unwrapped, in radians.

    Unlike the hip axis, the twist stays steady when the body tips sideways. It is undefined upside
    down, so there the heading is held, and catches up as the body comes upright.
    """
    w, _, y, _ = clip.rotations[:, 0].T
    twist = 2 * np.arctan2(y, w)
    trust = np.clip((2 * (w * w + y * y) - 0.5) / 0.5, 0, 1) ** 2  # 1 when level, 0 from 30° below it
    heading = np.unwrap(twist)
    for frame in np.flatnonzero(trust[1:] < 1) + 1:
        held = heading[frame - 1] + trust[frame] * rot.wrap_angle(twist[frame] - heading[frame - 1])
        heading[frame] = held
    return np.unwrap(heading)


def origin_of(clip: Clip) -> Origin:
    return Origin(clip.pelvis[0, 0], clip.pelvis[0, 2], headings(clip[:1])[0])


def foot_contacts(clip: Clip) -> np.ndarray:
    """(frames, 4): which of the ankles and toes are at rest, on the floor or on a step above it."""
    feet = clip.positions[:, FEET]
    steps = np.linalg.norm(_steps(feet), axis=-1)
    speed = np.minimum(steps, np.concatenate([steps[1:], steps[-1:]])) * clip.fps
    height = feet[..., 1] - FEET_HEIGHTS
    # A foot counts only as low as the body's support: a leg held still in the air is no contact.
    support = np.maximum(height.min(axis=1, keepdims=True), 0)
    below_body = feet[..., 1] < clip.pelvis[:, 1:2] - 0.3
    on_step = (height < support + 0.05) & below_body & (speed < CONTACT_SPEED / 2)
    return ((height < 0.05) & (speed < CONTACT_SPEED)) | on_step


def encode(clip: Clip) -> np.ndarray:
    """(frames, 263) features of the clip at 20 fps. A frame's speeds are its step from the frame before."""
    clip = clip.resampled(MODEL_FPS)
    heading = headings(clip)
    to_world = rot.quaternion_to_matrix(rot.about_y(heading))  # row vectors times it are in the heading's frame
    matrices = rot.quaternion_to_matrix(clip.rotations)
    matrices[:, PELVIS_CHILDREN] = to_world.swapaxes(1, 2)[:, None] @ clip.world_matrices[:, PELVIS_CHILDREN]
    velocities = _steps(clip.positions) @ to_world

    features = np.empty((len(clip), WIDTH))
    features[:, TURN] = _steps(heading)
    features[:, [STEP_X, STEP_Z]] = velocities[:, 0, ::2]
    features[:, HEIGHT] = clip.pelvis[:, 1]
    features[:, ROTATIONS] = np.concatenate([matrices[:, 1:, :, 0], matrices[:, 1:, :, 1]], axis=-1)
    features[:, POSITIONS] = (clip.positions[:, 1:] - clip.pelvis[:, None]) @ to_world
    features[:, VELOCITIES] = velocities
    features[:, CONTACTS] = foot_contacts(clip)
    return features


def decode(features: np.ndarray, origin: Origin = Origin()) -> Clip:  # noqa: B008
    """The clip that `features` describe, with its first frame at `origin`."""
    features = features.astype(np.float64)
    rotations = rot.matrix_to_quaternion(local_matrices(torch.from_numpy(features)).numpy())
    facing = rot.about_y(origin.heading + np.cumsum(features[:, TURN]) - features[0, TURN])
    rotations[:, 0] = rot.multiply(facing, rotations[:, 0])
    steps = np.zeros((len(features), 3))
    steps[1:, ::2] = features[1:, [STEP_X, STEP_Z]]
    pelvis = np.cumsum(rot.rotate(facing, steps), axis=0) + np.array([origin.x, 0, origin.z])
    pelvis[:, 1] = features[:, HEIGHT]
    return Clip(rot.continuous(rotations), pelvis)


def local_matrices(features: torch.Tensor) -> torch.Tensor:
    """(..., 22, 3, 3) joint rotations, the pelvis's against the heading. Differentiable."""
    sixes = features[..., ROTATIONS[0, 0] : ROTATIONS[-1, -1] + 1].unflatten(-1, ROTATIONS.shape)
    stored = _frame(sixes[..., :3], sixes[..., 3:])
    children = np.subtract(PELVIS_CHILDREN, 1)
    rest = torch.as_tensor(OFFSETS[PELVIS_CHILDREN], dtype=features.dtype, device=features.device)
    pelvis = (_hip_frame(features[..., POSITIONS[children]]) @ _hip_frame(rest).mT).unsqueeze(-3)
    count = PARENTS.count(0)  # the pelvis's children come first
    return torch.cat([pelvis, pelvis.mT @ stored[..., :count, :, :], stored[..., count:, :, :]], dim=-3)


def mirror(features: torch.Tensor) -> torch.Tensor:
    """The features of the mirrored clip."""
    columns, signs = np.arange(WIDTH), np.ones(WIDTH)
    others = np.subtract(MIRRORED[1:JOINT_COUNT], 1)
    columns[ROTATIONS], columns[POSITIONS] = ROTATIONS[others], POSITIONS[others]
    columns[VELOCITIES], columns[CONTACTS] = VELOCITIES[MIRRORED], np.roll(CONTACTS, 2)
    for negated in ([TURN, STEP_X], ROTATIONS[:, 1:4], POSITIONS[:, 0], VELOCITIES[:, 0]):
        signs[negated] = -1
    return features[..., columns] * features.new_tensor(signs)


def _steps(values: np.ndarray) -> np.ndarray:
    """Differences along time; the first frame repeats the second's."""
    steps = np.diff(values, axis=0)
    return np.concatenate([steps[:1], steps]) if len(steps) else np.zeros_like(values)


def _frame(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Rotation matrices whose first two columns follow the given directions (Gram-Schmidt)."""
    x = normalize(first, dim=-1)
    y = normalize(second - (x * second).sum(-1, keepdim=True) * x, dim=-1)
    return torch.stack([x, y, torch.linalg.cross(x, y)], dim=-1)


def _hip_frame(children: torch.Tensor) -> torch.Tensor:
    left, right, spine = children.unbind(-2)
    return _frame(left - right, spine - (left + right) / 2)
