"""BlazePose: finding people in a picture, and the landmarks of one. Pixels are complex numbers, x + iy, y down."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image
from psutil import cpu_count

from motionctrl.capture.download import pose_models
from motionctrl.capture.landmarks import BLAZEPOSE_NUMBERS, SHOULDERS, both
from motionctrl.core.errors import MotionCtrlError

DETECTOR_SIZE, CROP_SIZE, HEATMAP_SIZE = 224, 256, 64
MARGIN = 1.25  # of a crop around the body
LEAST_SCORE = 0.5
THREADS = int(os.environ.get("OMP_NUM_THREADS") or min(2, cpu_count(logical=False) or 1))
_ANCHORS = np.concatenate(
    [
        np.repeat(np.add.outer(1j * np.arange(cells), np.arange(cells)).ravel() + 0.5 + 0.5j, count) / cells
        for cells, count in ((28, 2), (14, 2), (7, 6))
    ]
)


@dataclass(frozen=True, slots=True)
class Region:
    """A turned square of a picture."""

    centre: complex
    across: complex  # from its left edge to its right

    @classmethod
    def around(cls, hips: complex, top: complex) -> Region:
        return cls(hips, (top - hips) * 2j * MARGIN)

    def pixels(self, shares: np.ndarray) -> np.ndarray:
        """Where points given as shares of the square lie in the picture."""
        return self.centre + (shares - 0.5 - 0.5j) * self.across

    def crop(self, picture: Image.Image, size: int) -> np.ndarray:
        shrink = max(1, int(abs(self.across) / size))  # sampling alone would alias
        step, corner = self.across / size / shrink, (self.centre - (0.5 + 0.5j) * self.across) / shrink
        affine = step.real, -step.imag, corner.real, step.imag, step.real, corner.imag
        source = picture.reduce(shrink) if shrink > 1 else picture
        crop = source.transform((size, size), Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR)
        return np.asarray(crop, np.float32) / 255


@dataclass(frozen=True, slots=True)
class Sighting:
    """One person in one frame."""

    pixels: np.ndarray  # (landmarks)
    metres: np.ndarray  # (landmarks, 3) from the hips: right, up, and towards the camera
    visibility: np.ndarray  # (landmarks) 0 to 1
    colours: np.ndarray  # (3, 3) of the trunk, the left leg and the right leg
    sharpness: float
    region: Region  # to look at in the next frame


class BlazePose:
    def __init__(self) -> None:
        self.detector, self.landmarker = map(_load, pose_models())

    def detect(self, picture: Image.Image, view: Region) -> list[tuple[float, Region]]:
        """The score and region of each person in `view`, best first."""
        boxes, logits = _run(self.detector, view.crop(picture, DETECTOR_SIZE) * 2 - 1, 0, 1)
        scores = _sigmoid(logits[:, 0])
        face, size, hips, top = (boxes[:, ::2] + 1j * boxes[:, 1::2]).T[:4] / DETECTOR_SIZE
        face, hips, top = (view.pixels(points + _ANCHORS) for points in (face, hips, top))
        found, left = [], scores > LEAST_SCORE
        while left.any():
            best = (scores * left).argmax()
            same = left & (abs(face - face[best]) <= abs(size[best] * view.across) / 2)
            mean_hips, mean_top = np.average([hips[same], top[same]], axis=1, weights=scores[same])
            found.append((float(scores[best]), Region.around(mean_hips, mean_top)))
            left &= ~same
        return found

    def sight(self, picture: Image.Image, region: Region) -> Sighting | None:
        crop = region.crop(picture, CROP_SIZE)
        marks, presence, heatmaps, world = _run(self.landmarker, crop, 0, 1, 3, 4)
        if presence[0] < LEAST_SCORE:
            return None
        marks = marks.reshape(-1, 5)
        shares = _sharpened((marks[:, 0] + 1j * marks[:, 1]) / CROP_SIZE, heatmaps)
        pixels, world = region.pixels(shares), world.reshape(-1, 3)[BLAZEPOSE_NUMBERS]
        level = (world[:, 0] + 1j * world[:, 1]) * region.across / abs(region.across)
        own = pixels[BLAZEPOSE_NUMBERS].astype(np.complex64)
        inside = (own.real > 0) & (own.real < picture.width) & (own.imag > 0) & (own.imag < picture.height)
        return Sighting(
            own,
            np.stack([level.real, -level.imag, -world[:, 2]], axis=1, dtype=np.float32),
            _sigmoid(marks[BLAZEPOSE_NUMBERS, 3]) * inside,
            _colours(crop, shares[BLAZEPOSE_NUMBERS]),
            _sharpness(crop),
            Region.around(*pixels[33:35]),
        )


def _sharpened(shares: np.ndarray, heatmaps: np.ndarray) -> np.ndarray:
    """Each point moved to the middle of the heat around it, where there is enough."""
    window = np.add.outer(1j * np.arange(-3, 4), np.arange(-3, 4)).ravel()
    cells = shares[:, None] * HEATMAP_SIZE + window
    columns, rows = np.floor(cells.real).astype(int), np.floor(cells.imag).astype(int)
    inside = (np.minimum(columns, rows) >= 0) & (np.maximum(columns, rows) < HEATMAP_SIZE)
    heat = _sigmoid(heatmaps[rows * inside, columns * inside, np.arange(len(shares))[:, None]]) * inside
    middles = ((columns + 1j * rows) * heat).sum(1) / (heat.sum(1) + 1e-9) / HEATMAP_SIZE
    return np.where(heat.max(1) > 0.5, middles, shares)


def _colours(crop: np.ndarray, shares: np.ndarray) -> np.ndarray:
    hips, knees, ankles = (shares[both(name)] for name in ("hip", "knee", "ankle"))
    starts, ends = np.c_[hips, [hips, knees]], np.c_[shares[SHOULDERS], [knees, ankles]]
    points = (starts + (ends - starts) * np.linspace(0.3, 0.8, 12)[:, None, None]).reshape(-1, 3).T
    rows, columns = (np.clip([points.imag, points.real], 0, 0.999) * CROP_SIZE).astype(int)
    return np.median(crop[rows, columns], axis=1)


def _sharpness(crop: np.ndarray) -> float:
    """How much of the crop's strongest edges is crossed in two pixels rather than eight, on its worse axis."""
    grey = crop[48:-48, 80:-80, 1]
    edges = [[abs(side[gap:] - side[:-gap]) for gap in (2, 8)] for side in (grey, grey.T)]
    return min(float((near**4).mean() / ((far**4).mean() + 1e-12)) ** 0.25 for near, far in edges)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2


def _load(path: Path) -> Interpreter:
    try:
        with _silenced():
            model = Interpreter(model_content=path.read_bytes(), num_threads=THREADS)
            model.allocate_tensors()
    except (OSError, ValueError) as error:
        raise MotionCtrlError(f"Cannot load {path}; delete it, and it is downloaded again.") from error
    return model


@contextmanager
def _silenced() -> Iterator[None]:
    """LiteRT announces itself on standard error, and has no setting to stop that."""
    sys.stderr.flush()
    saved = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _run(model: Interpreter, pixels: np.ndarray, *outputs: int) -> list[np.ndarray]:
    model.set_tensor(model.get_input_details()[0]["index"], pixels[None])
    model.invoke()
    details = model.get_output_details()
    return [model.get_tensor(details[output]["index"])[0] for output in outputs]
