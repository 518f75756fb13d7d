"""The clean-up that every generated clip gets: no flips, no floating, no sinking, no sliding."""

import numpy as np

from . import rotations as rot
from .clip import Clip
from .contacts import clearances
from .parts import ARMS
from .planting import plant_feet
from .reach import LIMBS, aimed, reach
from .signals import envelope, running_max, running_min, smooth
from .skeleton import FEET, JOINT, PARENTS, joints

MAX_JOINT_SPEED = np.radians(1600)  # a second; faster than any kick, so a flip
LONGEST_FLIGHT = 1.0  # s
FACE_UP, LYING = 0.6, 0.35  # how far up the chest faces, and the pelvis's height in metres
SETTLING = 0.3  # s
ARM_ENDS, ELBOWS = joints("left_wrist", "right_wrist"), joints("left_elbow", "right_elbow")


def clean_up(clip: Clip, contacts: np.ndarray, aloft: np.ndarray, free: np.ndarray | None = None) -> Clip:
    """`aloft` marks frames meant to be off the floor, as on stairs. Only `free` frames change."""
    free = np.ones(len(clip), bool) if free is None else free
    clip = _grounded(without_flips(clip, free), aloft, free)
    return lift_hands(plant_feet(_on_its_back(clip, aloft, free), contacts, free), free)


def without_flips(clip: Clip, free: np.ndarray) -> Clip:
    """Spread any impossibly fast turn of a joint over the frames around it."""
    rotations = rot.continuous(clip.rotations)
    for _ in range(20):
        too_fast = rot.angle_between(rotations[:-1], rotations[1:]) * clip.fps > MAX_JOINT_SPEED
        if not too_fast.any():
            break
        near = running_max(np.pad(too_fast, [(1, 0), (0, 0)]), 1) & free[:, None]
        rotations = np.where(near[..., None], rot.normalize(smooth(rotations, 1)), rotations)
    return Clip(rotations, clip.pelvis, clip.fps)


def lift_hands(clip: Clip, free: np.ndarray, arms: tuple[str, ...] = ARMS) -> Clip:
    limbs = [LIMBS[arm] for arm in arms]
    depths = envelope(np.maximum(-clearances(clip), 0), 1) * free[:, None]
    sunk = [limb for limb in limbs if depths[:, limb.end].any()]
    return reach(
        clip, {limb: clip.positions[:, limb.end] + depths[:, [limb.end]] * [0, 1, 0] for limb in sunk}
    )


def _on_its_back(clip: Clip, aloft: np.ndarray, free: np.ndarray) -> Clip:
    """A body that lies face up comes down until its trunk rests on the floor, and not only its heels and elbows."""
    supine = (clip.world_matrices[:, JOINT["spine3"], 1, 2] > FACE_UP) & (clip.pelvis[:, 1] < LYING) & ~aloft
    if not supine.any():
        return clip
    gaps, settling = clearances(clip), round(SETTLING * clip.fps)
    hover = np.maximum(np.delete(gaps, FEET + ARM_ENDS + ELBOWS, axis=1).min(1), 0)
    freedom = smooth(running_min(free, settling).astype(float), settling)
    drop = np.minimum(smooth(hover * supine, settling), hover) * freedom
    rotations = clip.rotations.copy()
    for elbow in ELBOWS:
        shoulder = PARENTS[elbow]
        upper = clip.positions[:, elbow] - clip.positions[:, shoulder]
        raised = upper + np.clip(drop - gaps[:, elbow], 0, drop)[:, None] * [0, 1, 0]
        rotations[:, shoulder] = aimed(clip, elbow, raised)
    return Clip(rotations, clip.pelvis - drop[:, None] * [0, 1, 0], clip.fps)


def _grounded(clip: Clip, aloft: np.ndarray, free: np.ndarray) -> Clip:
    """Bring a hovering body down, leaving jumps alone, and raise a sunken trunk or knee."""
    gaps = clearances(clip)
    half_flight = round(LONGEST_FLIGHT * clip.fps / 2)
    hover = running_max(running_min(gaps.min(1), half_flight), half_flight)
    drop = smooth(np.where(aloft, np.minimum(hover, 0), hover), half_flight // 2)
    depth = drop - np.delete(gaps, FEET + ARM_ENDS, axis=1).min(1)
    rise = (envelope(np.maximum(depth, 0), 3) - drop) * smooth(running_min(free, 3).astype(float), 3)
    return Clip(clip.rotations, clip.pelvis + (rise * free)[:, None] * [0, 1, 0], clip.fps)
