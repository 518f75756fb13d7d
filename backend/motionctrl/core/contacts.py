"""How the body meets the floor."""

import numpy as np

from .clip import Clip
from .signals import lesser_side, steps
from .skeleton import FEET, NAMES

CONTACT_SPEED = 0.25  # m/s
CONTACT_HEIGHT = 0.05  # m over the standing height
# The least flesh between each joint and a floor that it rests on, in metres.
_FLESH = {
    "pelvis": 0.07,
    "hip": 0.06,
    "knee": 0.045,
    "head": 0.07,
    "elbow": 0.03,
    "wrist": 0.025,
    "foot": 0.02,
}
FLESH = np.array([_FLESH.get(name.rpartition("_")[2], 0.05) for name in NAMES])


def clearances(clip: Clip) -> np.ndarray:
    """(frames, 22): the gap between the floor and the body around each joint."""
    gaps = clip.positions[..., 1] - FLESH
    # A heel is deeper under an upright ankle than beside a lying one.
    upright = np.clip(clip.world_matrices[:, FEET[::2], 1, 1], 0, 1)
    gaps[:, FEET[::2]] -= np.minimum(upright * 1.5, 1) * (clip.proportions.feet_heights - FLESH[FEET])[::2]
    return gaps


def foot_contacts(clip: Clip) -> np.ndarray:
    """(frames, 4): which of the ankles and toes are at rest, on the floor or on a step above it."""
    feet = clip.positions[:, FEET]
    moved = np.linalg.norm(steps(feet), axis=-1)
    speed = lesser_side(moved) * clip.fps
    height = feet[..., 1] - clip.proportions.feet_heights
    # A foot counts only as low as the body's support: a leg held still in the air is no contact.
    support = np.maximum(height.min(axis=1, keepdims=True), 0)
    below_body = feet[..., 1] < clip.pelvis[:, 1:2] - 0.3
    on_step = (height < support + CONTACT_HEIGHT) & below_body & (speed < CONTACT_SPEED / 2)
    return ((height < CONTACT_HEIGHT) & (speed < CONTACT_SPEED)) | on_step
