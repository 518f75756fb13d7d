"""Holding a hand, a foot or the seat at a point."""

import numpy as np

from .clip import Clip
from .contacts import foot_contacts
from .errors import MotionCtrlError
from .parts import LEGS
from .reach import LIMBS, Limb, reach
from .requests import Pin, frame_range
from .signals import ease, steps

APPROACH = 0.5  # s before and after the range, in which the limb travels to its pin and back
SEAT_DEPTH = 0.1  # m from the pelvis joint down to the surface that it sits on
SLACK = 0.03  # m by which a pin may be missed
LEAN = 0.1  # m that the seat may move over planted feet; any more is walked
STRIDE_CHANGE = 0.35  # share by which steps may lengthen or shorten to get there


def pinned(request: Pin) -> Clip:
    clip = request.clip
    first, last = frame_range(clip, request.start, request.end)
    points = np.broadcast_to(request.points, (last - first, 3))
    frames = np.arange(len(clip))
    share = ease(1 - np.maximum(first - frames, frames - last + 1) / (APPROACH * clip.fps))

    def spread(offsets: np.ndarray) -> np.ndarray:
        return np.pad(offsets, [(first, len(clip) - last), (0, 0)], mode="edge") * share[:, None]

    if request.target == "seat":
        seats = points + np.array([0, SEAT_DEPTH, 0])
        clip = _walked_over(clip, first, seats[0] - clip.pelvis[first])
        ankles = {LIMBS[leg]: clip.positions[:, LIMBS[leg].end] for leg in LEGS}
        return reach(
            clip.posed(clip.rotations, clip.pelvis + spread(seats - clip.pelvis[first:last])), ankles
        )
    limb = LIMBS[request.target.replace("hand", "arm").replace("foot", "leg")]
    _check_reach(clip[first:last], limb, points, request.target)
    ends = clip.positions[:, limb.end]
    return reach(clip, {limb: ends + spread(points - ends[first:last])})


def _check_reach(clip: Clip, limb: Limb, points: np.ndarray, target: str) -> None:
    excess = np.linalg.norm(points - clip.positions[:, limb.top], axis=-1) - limb.length(clip.proportions)
    if excess.max() > SLACK:
        raise MotionCtrlError(
            f"The pin is {100 * excess.max():.0f} cm beyond the {target.replace('_', ' ')}'s reach, "
            f"{excess.argmax() / clip.fps:.1f} s into the range; move it closer, or shorten the range."
        )


def _walked_over(clip: Clip, arrival: int, miss: np.ndarray) -> Clip:
    """Shift the clip from `arrival` on, by changing the length of the steps before it.

    Each foot makes up its share while it is in the air, so planted feet stay where they land.
    """
    shift = miss * [1, 0, 1]
    distance = float(np.linalg.norm(shift))
    if distance <= LEAN:
        return clip
    moved = (
        np.linalg.norm(steps(clip.positions)[..., ::2], axis=-1) * (np.arange(len(clip)) < arrival)[:, None]
    )
    in_air = ~foot_contacts(clip).reshape(-1, 2, 2).any(-1)
    swings = [np.cumsum(moved[:, LIMBS[leg].end] * in_air[:, side]) for side, leg in enumerate(LEGS)]
    most = LEAN + STRIDE_CHANGE * min(swing[-1] for swing in swings)
    if distance > most:
        raise MotionCtrlError(
            f"The seat is {distance:.2f} m from the pin, and the steps before it can make up {most:.2f} m; "
            "move the character or the pin, or have the character walk there first."
        )
    shares = [swing / swing[-1] for swing in swings]
    ankles = {
        LIMBS[leg]: clip.positions[:, LIMBS[leg].end] + share[:, None] * shift
        for leg, share in zip(LEGS, shares, strict=True)
    }
    return reach(clip.posed(clip.rotations, clip.pelvis + np.mean(shares, axis=0)[:, None] * shift), ankles)
