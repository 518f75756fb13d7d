"""Keeping planted feet still and on top of the floor."""

import numpy as np

from .clip import Clip
from .contacts import clearances
from .parts import LEGS
from .reach import LIMBS, Limb, aimed, reach
from .signals import ease, envelope, lesser_side, running_min, smooth, steps
from .skeleton import FEET

# Weights of the least-squares problem for a foot's shift.
HOLD, SMOOTHNESS, STAY = 400.0, 1.5, 0.25
ON_FLOOR = 0.06  # m; a planted foot that is higher stands on a step
SWING_CLEARANCE = 0.03  # m
MAX_PELVIS_DROP = 0.06  # m, to let a stretched leg reach its footprint
SHORTEST_STEP, STEP_HEIGHT, STEP_SECONDS = 0.05, 0.07, 0.5
WINDOW, WINDOW_KEPT = 160, 120  # frames solved at once, so that time grows linearly


def steady_root(clip: Clip, contacts: np.ndarray) -> Clip:
    """Take the planted feet's common drift out of the root's travel."""
    held = _held(contacts)
    drift = (steps(clip.positions[:, FEET]) * held[..., None]).sum(1) / np.maximum(held.sum(1), 0.5)[:, None]
    shift = np.cumsum(smooth(drift * [1, 0, 1], 3), axis=0)
    return Clip(clip.rotations, clip.pelvis - shift + shift[0], clip.fps)


def plant_feet(
    clip: Clip, contacts: np.ndarray, free: np.ndarray, legs: tuple[str, ...] = LEGS, may_crouch: bool = True
) -> Clip:
    """Stop the feet wherever `contacts` (frames, 4; 0 to 1) plant them. Only `free` frames change."""
    gaps = clearances(clip)
    ankles, toes = {}, {}
    for leg in legs:
        pair = slice(2 * LEGS.index(leg), 2 * LEGS.index(leg) + 2)
        points, gap, held = clip.positions[:, FEET[pair]], gaps[:, FEET[pair]], _held(contacts[:, pair])
        # The whole foot shifts to stop the heel, or the toe once the heel is up; then the toe swivels.
        shares = held * np.stack([np.ones(len(clip)), 1 - held[:, 0]], axis=1)
        weight = shares.sum(1)
        slip = (steps(points) * shares[..., None]).sum(1) / np.maximum(weight, 1e-6)[:, None]
        lowest = gap.min(1) - SWING_CLEARANCE * _swinging(points, contacts[:, pair], clip.fps)
        grounded = contacts[:, pair].max(1) * (lowest < ON_FLOOR)
        shift = _least_shift(slip, weight, lowest, grounded, free)
        toe_gap = gap[:, 1] + shift[:, 1]
        swivel = _least_shift(steps(points[:, 1] + shift), held.min(1), toe_gap, np.zeros(len(clip)), free)
        ankles[LIMBS[leg]] = points[:, 0] + shift
        toes[FEET[pair][1]] = points[:, 1] + shift + swivel
    if may_crouch:
        clip = _lowered(clip, ankles, free)
    clip = _aim_feet(reach(clip, ankles), toes, free)
    # Aiming cannot place a toe exactly, so what is still under the floor is lifted out.
    gaps = clearances(clip)[:, FEET].reshape(-1, 2, 2).min(-1)
    depths = np.where(free[:, None] & (gaps < -0.003), -gaps, 0)[..., None] * [0, 1, 0]
    return reach(
        clip, {LIMBS[leg]: clip.positions[:, LIMBS[leg].end] + depths[:, LEGS.index(leg)] for leg in legs}
    )


def with_needed_steps(clip: Clip, contacts: np.ndarray, start: int, end: int) -> tuple[Clip, np.ndarray]:
    """Lift any foot that is planted from frame `start` to `end` yet must end up elsewhere, so that it steps."""
    contacts, frames = contacts.copy(), np.arange(len(clip))
    for side, leg in enumerate(LEGS):
        pair = slice(2 * side, 2 * side + 2)
        feet = clip.positions[:, FEET[pair]]
        distance = np.linalg.norm(feet[end] - feet[start], axis=-1).min()
        if distance > SHORTEST_STEP and _held(contacts[:, pair])[start + 1 : end + 1].max(1).min() > 0.3:
            half = min(STEP_SECONDS * clip.fps, (end - start) / 2) / 2
            # The step comes while the other foot carries the body.
            support = running_min(contacts[:, 2 - 2 * side :][:, :2].max(1), max(1, round(half) - 1))
            fits = (frames >= start + half) & (frames <= end - half)
            middle = (start + end) / 2 + (2 * side - 1) * half
            centre = np.where(fits, support - abs(frames - middle) / (4 * len(clip)), -1).argmax()
            lift = ease(1 - abs(frames - centre) / half) * (support[centre] > 0.3)
            contacts[lift > 0, pair] = 0
            clip = reach(clip, {LIMBS[leg]: feet[:, 0] + lift[:, None] * [0, min(STEP_HEIGHT, distance), 0]})
    return clip, contacts


def _swinging(points: np.ndarray, contacts: np.ndarray, fps: float) -> np.ndarray:
    """0 to 1: how surely a foot is in mid-swing, and would scuff the floor if it touched."""
    speed = np.linalg.norm(steps(points)[..., ::2], axis=-1).min(1) * fps
    return np.clip(lesser_side(speed) - 0.5, 0, 1) * (1 - contacts.max(1))


def _held(contacts: np.ndarray) -> np.ndarray:
    """How firmly each point is planted over the step into each frame."""
    return np.minimum(contacts, np.concatenate([contacts[:1], contacts[:-1]])).astype(float)


def _least_shift(
    slip: np.ndarray, held: np.ndarray, gap: np.ndarray, grounded: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """The small, smooth shift that cancels `slip` where held, closes `gap` where grounded, and never sinks."""
    shift = np.zeros_like(slip)
    for start in range(0, len(slip), WINDOW_KEPT):
        window = slice(max(0, start - 2), start + WINDOW)
        count = len(slip[window])
        unknown = free[window] & (np.arange(count) + window.start >= start)
        first, second = (np.diff(np.eye(count), order, axis=0) for order in (1, 2))
        hold = first.T * HOLD * held[window][1:] ** 2
        horizontal = hold @ first + SMOOTHNESS * (second.T @ second + first.T @ first) + STAY * np.eye(count)
        pull = -hold @ slip[window][1:]
        touch = 20 * np.maximum(grounded[window], gap[window] < 0)
        pull[:, 1] -= touch * gap[window]
        for axes, matrix in (([0, 2], horizontal), ([1], horizontal + np.diag(touch))):
            known = matrix[np.ix_(unknown, ~unknown)] @ shift[window][np.ix_(~unknown, axes)]
            solved = np.linalg.solve(matrix[np.ix_(unknown, unknown)], pull[np.ix_(unknown, axes)] - known)
            shift[window][np.ix_(unknown, axes)] = solved
    shift[:, 1] += free * np.maximum(-gap - shift[:, 1], 0)
    return shift


def needed_drop(clip: Clip, ankles: dict[Limb, np.ndarray]) -> np.ndarray:
    """How far the pelvis must sink on each frame, for stretched legs to reach `ankles`."""
    drop = np.zeros(len(clip))
    for limb, target in ankles.items():
        hip, length = clip.positions[:, limb.top], limb.length(clip.proportions)
        span = np.maximum(0.995 * length, np.linalg.norm(clip.positions[:, limb.end] - hip, axis=-1))
        x, down, z = (hip - target).T
        needed = down - np.sqrt(np.maximum(span**2 - x * x - z * z, 0))
        drop = np.maximum(drop, np.where(down > 0.6 * length, needed, 0))
    return np.minimum(drop, MAX_PELVIS_DROP)


def _lowered(clip: Clip, ankles: dict[Limb, np.ndarray], free: np.ndarray) -> Clip:
    drop = envelope(needed_drop(clip, ankles), 3) * smooth(free.astype(float), 2) * free
    return Clip(clip.rotations, clip.pelvis - drop[:, None] * [0, 1, 0], clip.fps)


def _aim_feet(clip: Clip, toes: dict[int, np.ndarray], free: np.ndarray) -> Clip:
    rotations = clip.rotations.copy()
    for toe, target in toes.items():
        ankle = FEET[FEET.index(toe) - 1]
        rotations[free, ankle] = aimed(clip, toe, target - clip.positions[:, ankle])[free]
    return Clip(rotations, clip.pelvis, clip.fps)
