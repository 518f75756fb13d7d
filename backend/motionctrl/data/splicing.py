"""Cutting and joining real motion into new clips."""

import numpy as np

from motionctrl.core import rotations as rot
from motionctrl.core.blending import chained, mix
from motionctrl.core.clip import Clip
from motionctrl.core.contacts import foot_contacts
from motionctrl.core.likeness import efforts, pose_distances
from motionctrl.core.planting import plant_feet
from motionctrl.core.signals import ease, smooth
from motionctrl.data.windows import frames
from motionctrl.model import humo

NO_MATCH = np.inf


def spliced(first: Clip, second: Clip, last: float, opening: float, tolerance: float) -> Clip | None:
    """Cut from `first`'s `last` seconds into `second`'s `opening` ones, where they are most alike."""
    tail = max(1, len(first) - frames(last))
    distances = pose_distances(first[tail:], second[: min(frames(opening), len(second) - 1)])
    leave, enter = np.unravel_index(distances.argmin(), distances.shape)
    return chained(first[: tail + leave + 1], second[enter:], 0.45) if distances.min() < tolerance else None


def looped(clip: Clip, seconds: float, tolerance: float = 0.075) -> Clip | None:
    """Repeat the clip's best lively cycle, at least once, until the clip is `seconds` long."""
    distances = pose_distances(clip, clip)
    effort = efforts(clip).cumsum()
    period = np.arange(len(clip)) - np.arange(len(clip))[:, None]
    lively = effort - effort[:, None] > 0.85 * period * effort[-1] / len(clip)
    distances[(period < frames(0.55)) | (period > frames(2.2)) | ~lively] = NO_MATCH
    start, end = map(int, np.unravel_index(distances.argmin(), distances.shape))
    if distances[start, end] > tolerance:
        return None
    result = clip[: end + 1]
    for _ in range(max(1, round((frames(seconds) - len(clip)) / (end - start))) - 1):
        result = chained(result, clip[start : end + 1])
    return chained(result, clip[start:])


def repeated(clip: Clip, times: int) -> Clip | None:
    result: Clip | None = clip
    for _ in range(times - 1):
        result = result and spliced(result, clip, 0.6, 0.6, 0.2)
    return result


def backwards(clip: Clip) -> Clip:
    return clip[::-1]


def at_speed(clip: Clip, factor: float) -> Clip:
    return Clip(clip.rotations, clip.pelvis, clip.fps * factor).resampled(clip.fps)


def to_and_fro(clip: Clip, count: int) -> Clip:
    """`count` frames of the clip played forwards, backwards and so on."""
    index = np.pad(np.arange(len(clip)), (0, count), mode="reflect")[:count]
    return Clip(clip.rotations[index], clip.pelvis[index], clip.fps)


def lingering(clip: Clip, seconds: float) -> Clip:
    """The clip easing to a stop in its last pose, and swaying slightly there for `seconds`."""
    last = len(clip) - 1
    sway = last - 1.5 * (1 - np.cos(np.arange(frames(seconds)) / 9))
    times = smooth(np.concatenate([np.arange(last), sway]), 3)
    times[:3] = np.arange(3)
    return clip.sampled(times, clip.fps)


def accented(clip: Clip, frame: int, hold: int) -> Clip:
    """The clip slowed almost to a stop at `frame`, for `hold` frames more."""
    times = np.concatenate(
        [np.arange(frame), frame + np.linspace(-0.2, 0.3, hold + 1), np.arange(frame + 1, len(clip))]
    )
    return clip.sampled(times, clip.fps)


def exaggerated(clip: Clip, factor: float, still_frame: int | None = None) -> Clip:
    """The clip's quick to-and-fro made `factor` times as wide, leaving `still_frame` as it is."""
    rotations = rot.continuous(clip.rotations)
    ripple = rotations - smooth(rotations, 6)
    ripple -= 0 if still_frame is None else ripple[still_frame]
    return Clip(rot.normalize(rotations + (factor - 1) * ripple), clip.pelvis, clip.fps)


def softened(clip: Clip, cuts: list[int]) -> Clip:
    """The clip with its jumps at the frames `cuts` smoothed over."""
    rotations = rot.continuous(clip.rotations)
    nearness = ease(1 - abs(np.arange(len(clip))[:, None] + 0.5 - cuts).min(1) / 5)
    return mix(clip, Clip(rot.normalize(smooth(rotations, 4)), clip.pelvis), nearness)


def curved(clip: Clip, degrees: float) -> Clip:
    """Straight travel bent into an arc of `degrees` to the right, with the feet planted again."""
    features = humo.encode(clip)
    stride = np.hypot(features[:, humo.STEP_X], features[:, humo.STEP_Z])
    features[:, humo.TURN] -= np.radians(degrees) * stride / stride.sum()
    return plant_feet(humo.decode(features), foot_contacts(clip), np.ones(len(clip), bool))


def grafted(
    body: Clip, gesture: Clip, joints: list[int], start: int, ease_in: float, ease_out: float
) -> Clip:
    """`body` with `joints` taken from `gesture` from frame `start` on. An `ease_out` of 0 holds to the end."""
    time = np.arange(len(body)) - start
    index = np.clip(time, 0, len(gesture) - 1)
    share = ease(time / frames(ease_in)) * (ease((len(gesture) - time) / frames(ease_out)) if ease_out else 1)
    return mix(body, Clip(rot.continuous(gesture.rotations)[index], body.pelvis), share, joints)
