"""Filling the gap between motion at any frame rate, with the model working at its own."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from motionctrl.core import rotations as rot
from motionctrl.core.clip import MODEL_FPS, Clip, concatenate
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.likeness import pose_distances
from motionctrl.core.placement import Origin, origin_of, placed
from motionctrl.core.requests import MAX_SPEED
from motionctrl.directing.acting import act
from motionctrl.directing.performing import LEAD_FRAMES, OVERLAP
from motionctrl.directing.planning import Wish
from motionctrl.model.networks import Networks

MAX_RISE_SPEED = 5.0  # m/s of the pelvis
MAX_TURN_SPEED = np.radians(900)
SECONDS_PER_METRE = 3.2  # of difference in pose, that a transition is given
SHORTEST_BRIDGE, LONGEST_BRIDGE = 0.4, 3.0  # s


def tail_of(clip: Clip) -> Clip:
    """The end of a clip at the model's rate, with its last frame exactly."""
    return head_of(clip[::-1], LEAD_FRAMES)[::-1]


def head_of(clip: Clip, frames: int = OVERLAP + 1) -> Clip:
    times = np.arange(frames) * clip.fps / MODEL_FPS
    near = clip[: int(times[-1]) + 3]
    return near.sampled(times[times <= len(clip) - 1], MODEL_FPS)


def model_intervals(intervals: int, fps: float) -> int:
    """How many of the model's frame intervals stand for so many at `fps`."""
    return max(2, round(intervals * MODEL_FPS / fps))


def at_rate(new: Clip, past: Clip | None, future: Clip | None, count: int, fps: float) -> Clip:
    """`count` frames at `fps` for the model's `new` frames, which lie between the two. Ends meet exactly."""
    before, after = (past[-2:] if past else new[:0]), (future[:2] if future else new[:0])
    first, last = len(before) - bool(past), len(before) + len(new) - (not future)
    times = np.linspace(first, last, count + bool(past) + bool(future))
    return concatenate([before, new, after]).sampled(times[bool(past) :][:count], fps)


def fill(
    networks: Networks,
    wish: Wish,
    past: Clip | None,
    future: Clip | None,
    count: int,
    fps: float,
    chance: np.random.Generator,
) -> Generator[Clip, None, Clip]:
    """The `count` frames between `past` and `future`, which stay where they stand. Either may be missing."""
    sides = bool(past) + bool(future)
    if past and future:
        check_reachable(past[-1:], future[:1], (count + 1) / fps)
    tail, head = past and tail_of(past), future and head_of(future)
    frames = model_intervals(count + sides - 1, fps) + 1 - sides
    made = yield from act(
        networks, replace(wish, frames=frames, past=tail, future=head), chance, anchored=True
    )
    return at_rate(made.clip[:frames], tail, head, count, fps)


def check_reachable(start: Clip, end: Clip, seconds: float) -> None:
    move = end.pelvis[0] - start.pelvis[0]
    turn = float(rot.angle_between(start.rotations[0, 0], end.rotations[0, 0]))
    distance = float(np.linalg.norm(move[::2]))
    needed = max(distance / MAX_SPEED, abs(move[1]) / MAX_RISE_SPEED, turn / MAX_TURN_SPEED)
    if needed > 1.5 * seconds or (needed > seconds > 0.5):
        raise MotionCtrlError(
            f"A pose {np.linalg.norm(move):.1f} m away and turned {np.degrees(turn):.0f}° cannot be reached in "
            f"{seconds:.2f} s; allow at least {needed + 0.05:.1f} s, or bring the poses closer."
        )


def bridge_seconds(past: Clip, future: Clip) -> float:
    """Longer, the more the two ends differ."""
    distance = pose_distances(tail_of(past)[-2:], head_of(future))[-1, 0]
    return float(np.clip(0.25 + SECONDS_PER_METRE * distance, SHORTEST_BRIDGE, LONGEST_BRIDGE))


def placed_after(past: Clip, future: Clip, seconds: float) -> Clip:
    """`future`, facing as `past` ends, and where the two clips' speeds would carry the body in `seconds`."""
    end = origin_of(past, -1)
    aligned = placed(future, end)
    strides = [np.diff(clip.pelvis, axis=0) for clip in (tail_of(past)[-4:], head_of(aligned))]
    velocity = (
        np.mean([stride.mean(0) if len(stride) else np.zeros(3) for stride in strides], axis=0) * MODEL_FPS
    )
    return placed(future, Origin(end.x + velocity[0] * seconds, end.z + velocity[2] * seconds, end.heading))
