"""HuMo263: a clip as 263 numbers a frame, at 20 frames a second, and back."""

import numpy as np
import torch
from torch.nn.functional import normalize

from motionctrl.core import rotations as rot
from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.contacts import foot_contacts
from motionctrl.core.placement import WORLD, Origin, headings
from motionctrl.core.signals import steps
from motionctrl.core.skeleton import JOINT_COUNT, MIRRORED, OFFSETS, PARENTS, joints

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


def encode(clip: Clip) -> np.ndarray:
    """(frames, 263) features of the clip at 20 fps. A frame's speeds are its step from the frame before."""
    clip = clip.resampled(MODEL_FPS)
    heading = headings(clip)
    to_world = rot.quaternion_to_matrix(
        rot.about_y(heading)
    )  # row vectors times it are in the heading's frame
    matrices = rot.quaternion_to_matrix(clip.rotations)
    matrices[:, PELVIS_CHILDREN] = to_world.swapaxes(1, 2)[:, None] @ clip.world_matrices[:, PELVIS_CHILDREN]
    velocities = steps(clip.positions) @ to_world

    features = np.empty((len(clip), WIDTH))
    features[:, TURN] = steps(heading)
    features[:, [STEP_X, STEP_Z]] = velocities[:, 0, ::2]
    features[:, HEIGHT] = clip.pelvis[:, 1]
    features[:, ROTATIONS] = np.concatenate([matrices[:, 1:, :, 0], matrices[:, 1:, :, 1]], axis=-1)
    features[:, POSITIONS] = (clip.positions[:, 1:] - clip.pelvis[:, None]) @ to_world
    features[:, VELOCITIES] = velocities
    features[:, CONTACTS] = foot_contacts(clip)
    return features


def decode(features: np.ndarray, origin: Origin = WORLD) -> Clip:
    """The clip that `features` describe, with its first frame at `origin`."""
    features = features.astype(np.float64)
    rotations = rot.matrix_to_quaternion(local_matrices(torch.from_numpy(features)).numpy())
    facing = rot.about_y(origin.heading + np.cumsum(features[:, TURN]) - features[0, TURN])
    rotations[:, 0] = rot.multiply(facing, rotations[:, 0])
    travel = np.zeros((len(features), 3))
    travel[1:, ::2] = features[1:, [STEP_X, STEP_Z]]
    pelvis = np.cumsum(rot.rotate(facing, travel), axis=0) + origin.point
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


def _frame(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Rotation matrices whose first two columns follow the given directions (Gram-Schmidt)."""
    x = normalize(first, dim=-1)
    y = normalize(second - (x * second).sum(-1, keepdim=True) * x, dim=-1)
    return torch.stack([x, y, torch.linalg.cross(x, y)], dim=-1)


def _hip_frame(children: torch.Tensor) -> torch.Tensor:
    left, right, spine = children.unbind(-2)
    return _frame(left - right, spine - (left + right) / 2)
