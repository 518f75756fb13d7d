"""A span's sightings as the lifter takes them: at even times, and without the estimator's plainest mistakes."""

import numpy as np
import torch

from motionctrl.capture.landmarks import LEGS
from motionctrl.capture.lifter import View
from motionctrl.capture.people import Span
from motionctrl.core.clip import MODEL_FPS
from motionctrl.core.signals import running_max, spans

FOCAL_LENGTH = 0.85  # of the picture's longer side: a phone's main lens
NEAR_SIGHTING = 0.11  # s; a frame further than this from any sighting was not seen
ODD_COLOUR = 0.08  # a leg's distance in RGB from the legs' usual colour
ODD_RATIO = 3.5  # and that over its usual distance
LONGEST_MISTAKE = 2.0  # s, over which a leg's place is carried across
STRIDE = 0.08  # of a region's width, or about 20 cm
DOUBTED = 0.5  # of a mistaken leg's visibility is kept


def view_of(span: Span, frames: int) -> View:
    times, sightings = np.array(list(span.sightings)), span.sightings.values()
    rows = [(s.pixels, s.metres[:, 2], s.visibility, s.colours[1:]) for s in sightings]
    pixels, depths, visibility, colours = map(np.array, zip(*rows, strict=True))
    stride = STRIDE * np.median([abs(s.region.across) for s in sightings])
    for leg, mistaken in zip(np.reshape(LEGS, (2, -1)), _mistaken(colours).T, strict=True):
        for first, last in spans(mistaken):
            ends = [max(first - 1, 0), min(last, len(times) - 1)]
            apart = abs(pixels[ends[0] : ends[1] + 1, leg] - pixels[ends[0], leg]).mean(1)
            if apart[-1] < stride < apart.max() and np.ptp(times[ends]) < LONGEST_MISTAKE:
                # It leapt away and came back, so it never moved.
                for column in (pixels, depths, visibility):
                    column[first:last, leg] = _between(
                        times[first:last], times[ends], column[np.ix_(ends, leg)]
                    )
            else:
                visibility[first:last, leg] *= DOUBTED

    wanted = np.clip(span.start + np.arange(frames) / MODEL_FPS, times[0], times[-1])
    pixels, depths, visibility = (_between(wanted, times, column) for column in (pixels, depths, visibility))
    tangents = (pixels - complex(*span.size) / 2) / (FOCAL_LENGTH * max(span.size))
    after = np.searchsorted(times, wanted)
    seen = np.minimum(times[after] - wanted, abs(wanted - times[after - 1])) < NEAR_SIGHTING
    columns = np.stack([tangents.real, -tangents.imag], axis=-1), depths, visibility * seen[:, None]
    return View.of(*(torch.tensor(column, dtype=torch.float32) for column in columns))


def _mistaken(colours: np.ndarray) -> np.ndarray:
    """(sightings, 2): where a leg has not its usual colour, so is hidden, or is a chair's."""
    oddness = np.linalg.norm(colours - np.median(colours, axis=(0, 1)), axis=-1)
    return running_max(oddness > max(ODD_COLOUR, ODD_RATIO * float(np.median(oddness))), 1)


def _between(wanted: np.ndarray, times: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(wanted, times, column) for column in rows.T], axis=1)
