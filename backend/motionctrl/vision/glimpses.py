"""What the model is shown of a stretch of footage: square crops of one person, at even moments."""

import numpy as np
from PIL import Image

LONGEST = 130  # frames in a stretch
MOMENTS = 14
SHARES = (np.arange(MOMENTS) + 0.5) / MOMENTS  # of a stretch, at which they lie
DETAILED = [3, 10]  # the moments that are also seen at full size
SIZE = 224  # pixels
MARGIN = 1.3  # of a crop, over the landmarks' longer side


def framing(boxes: np.ndarray) -> np.ndarray:
    """(MOMENTS, 3): how the crop moves and grows, which the crops themselves cannot show."""
    middles, sides = boxes[:, :2], boxes[:, 2:]
    changes = np.c_[(middles - middles.mean(0)) / sides.mean(), np.log(sides / sides.mean())]
    return np.broadcast_to(changes, (MOMENTS, 3)).astype(np.float32)


def moments(count: int) -> np.ndarray:
    """Which of so many frames are looked at."""
    return (SHARES * count).astype(int) if count > 1 else np.zeros(1, int)


def boxes_around(pixels: np.ndarray) -> np.ndarray:
    """(frames, 3) squares' middles and sides, from (frames, landmarks) points as x + iy."""
    points = np.stack([pixels.real, pixels.imag], axis=-1)
    low, high = points.min(1), points.max(1)
    return np.c_[(low + high) / 2, MARGIN * (high - low).max(1)]


def cropped(picture: Image.Image, box: np.ndarray) -> Image.Image:
    """Black beyond the picture's edges."""
    left, top = box[:2] - box[2] / 2
    square = picture.crop((round(left), round(top), round(left + box[2]), round(top + box[2])))
    return square.resize((SIZE, SIZE), Image.Resampling.BILINEAR)
