"""Turning per-frame conditions into the windows that captions cover. Lengths are in seconds."""

import numpy as np

from motionctrl.core.clip import MODEL_FPS
from motionctrl.core.signals import running_max, running_min, spans

Window = tuple[int, int]
SHORTEST, LONGEST = 1.0, 10.0


def frames(seconds: float) -> int:
    return round(seconds * MODEL_FPS)


def runs(holds: np.ndarray, shortest: float = 0.0, bridge: float = 0.0) -> list[Window]:
    """Runs of `holds`, with gaps up to `bridge` closed."""
    reach = frames(bridge / 2)
    return [
        (a, b) for a, b in spans(running_min(running_max(holds, reach), reach)) if b - a >= frames(shortest)
    ]


def slices(start: int, end: int, lengths: tuple[float, ...] = (3.0, 4.0, 5.0, 6.0)) -> list[Window]:
    """Overlapping windows of several lengths within a span, or the span itself if it is short."""
    found = [
        (int(first), int(first) + length)
        for length in map(frames, lengths)
        if length <= end - start
        for first in np.linspace(start, end - length, 1 + round(3 * (end - start - length) / length))
    ]
    return [*found, (start, end)] if end - start <= frames(max(lengths)) else found


def sustained(holds: np.ndarray, shortest: float = 1.5) -> list[Window]:
    return [window for run in runs(holds, shortest, 0.3) for window in slices(*run)]


def padded(windows: list[Window], total: int, before: float, after: float) -> list[Window]:
    return [(max(0, start - frames(before)), min(total, end + frames(after))) for start, end in windows]


def changes(source: np.ndarray, target: np.ndarray, within: float) -> list[Window]:
    """From each last frame of `source` to the first frame of `target`, where that comes soon enough."""
    found = []
    for arrival, _ in runs(target, 0.15):
        left = np.flatnonzero(source[:arrival])
        if len(left) and arrival - left[-1] <= frames(within) and not target[left[-1] : arrival].any():
            found.append((int(left[-1]), arrival + 1))
    return found


def excursions(rest: np.ndarray, peak: np.ndarray, longest: float) -> list[Window]:
    """Spells away from `rest`, there and back, that reach `peak`."""
    away = spans(~rest)
    return [
        (a, b) for a, b in away if a > 0 and b < len(rest) and b - a <= frames(longest) and peak[a:b].any()
    ]


def settles(source: np.ndarray, target: np.ndarray, within: float) -> list[Window]:
    """A change of posture with its lead-in, staying in the new posture for a short or a long while."""
    found = []
    for start, arrival in changes(source, target, within):
        stay = next((end for first, end in runs(target, 0, 0.4) if first < arrival <= end), arrival)
        lead = max(0, start - frames(0.6))
        found += sorted({(lead, min(stay, arrival + frames(tail))) for tail in (0.8, 1.3, 2.5)})
    return found


def poses(rest: np.ndarray, pose: np.ndarray, shortest: float = 0.5) -> list[Window]:
    """Taking up a pose from rest and holding it; and the return to rest too, where it comes soon."""
    found = []
    for start, end in runs(pose, shortest, 0.2):
        before, after = np.flatnonzero(rest[:start]), np.flatnonzero(rest[end:])
        if len(before) and start - before[-1] <= frames(1.6):
            lead = max(0, int(before[-1]) - frames(0.5))
            found.append((lead, min(end, start + frames(3))))
            if len(after) and after[0] <= frames(1.5) and end - start <= frames(5):
                found.append((lead, min(len(rest), end + int(after[0]) + frames(0.4))))
    return found


def trimmed(effort: np.ndarray, start: int, end: int) -> Window:
    """The window without the waiting before and after its action."""
    active = np.flatnonzero(effort[start:end] >= min(0.12, 0.35 * effort[start:end].max()))
    return max(start, start + int(active[0]) - frames(0.4)), min(end, start + int(active[-1]) + frames(0.7))
