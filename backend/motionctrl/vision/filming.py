"""A quick renderer for training: a dressed figure before a random backdrop, from a random camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from motionctrl.capture.landmarks import CARRIERS, SITES
from motionctrl.core import rotations as rot
from motionctrl.core.clip import Clip
from motionctrl.vision.figure import SPACING, Piece, dressed_figure, dye
from motionctrl.vision.glimpses import SIZE, boxes_around, moments

PHOTO_SHARE = 0.7  # of backdrops


@dataclass(frozen=True)
class Staging:
    """A clip before a camera. Each field has a row a moment, or one for a photo."""

    turns: np.ndarray  # (22, 3, 3)
    places: np.ndarray  # (22, 3)
    boxes: np.ndarray  # (3) as a tracker would draw them, in tangents
    landmarks: np.ndarray  # (landmarks, 3) right, down and nearer, in halves of the crop


def staged(clip: Clip, chance: np.random.Generator) -> Staging:
    frames = moments(len(clip))
    turns, places = _before_a_camera(clip.posed(clip.rotations[frames], clip.pelvis[frames]), chance)
    marks = places[:, CARRIERS] + np.einsum("fjab,jb->fja", turns[:, CARRIERS], SITES)
    tracked = marks + chance.normal(0, 0.015, marks.shape[1:]) + chance.normal(0, 0.008, marks.shape)
    boxes = boxes_around((tracked[..., 0] - 1j * tracked[..., 1]) / -tracked[..., 2])
    boxes[:, 2] *= chance.uniform(0.92, 1.08)
    across = marks[..., :2] * [-1, 1] / marks[..., 2:] - boxes[:, None, :2]
    nearer = 1 - marks[..., 2:] / places[:, :1, 2:]
    return Staging(turns, places, boxes, 2 * np.concatenate([across, nearer], -1) / boxes[:, None, 2:])


def filmed(staging: Staging, photos: Sequence[Image.Image], chance: np.random.Generator) -> list[Image.Image]:
    """Its crops. Encoding is dearer than painting, so each has its own figure, light and backdrop.

    Some backdrops are cut from `photos`.
    """
    crops = []
    for pose in zip(staging.turns, staging.places, staging.boxes, strict=True):
        light = rot.normalize(chance.normal([0, 0.8, 0.7], 0.6)) * chance.uniform(0.2, 0.6)
        tint = 255 * chance.uniform(0.65, 1.1) * chance.uniform(0.9, 1.1, 3)
        pixels = np.array(_backdrop(photos, chance))
        _paint(pixels, dressed_figure(chance), *(each.astype(np.float32) for each in (*pose, light, tint)))
        left, top, right, bottom = (SIZE * chance.uniform(-0.5, [0.2, 0.12, 0.2, 0.12]).clip(0)).astype(int)
        framed = np.zeros_like(pixels)  # a crop may reach beyond the picture
        inside = slice(top, SIZE - bottom), slice(left, SIZE - right)
        framed[inside] = pixels[inside]
        crops.append(Image.fromarray(framed).filter(ImageFilter.GaussianBlur(0.45 + chance.random() ** 2)))
    return crops


def _before_a_camera(clip: Clip, chance: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The joints' rotations and places for a still camera, which is more often in front and level than not."""
    forward = clip.world_matrices[:, 0, :, 2].mean(0)
    side = np.arctan2(forward[0], forward[2]) + chance.vonmises(0, 0.7)
    pitch = chance.uniform(-0.7, -0.1) if chance.random() < 0.2 else chance.normal(-0.08, 0.12)
    x, y, z = rot.axis_angle_to_matrix(np.diag([pitch, side, chance.normal(0, 0.025)]))
    camera = y @ x @ z
    places = (clip.positions - clip.pelvis.mean(0)) @ camera
    places[..., 2] -= max(places[..., 2].max(), abs(places[..., 0]).max()) + chance.uniform(1.8, 6)
    return camera.T @ clip.world_matrices, places


def _paint(
    pixels: np.ndarray,
    figure: list[Piece],
    turns: np.ndarray,
    places: np.ndarray,
    box: np.ndarray,
    light: np.ndarray,
    tint: np.ndarray,
) -> None:
    """Each point that faces the camera is a small square, and nearer ones are painted later."""
    points = np.concatenate([piece.points @ turns[piece.joint].T + places[piece.joint] for piece in figure])
    normals = np.concatenate([piece.normals @ turns[piece.joint].T for piece in figure])
    seen = np.flatnonzero(normals[:, 2] > -0.45)
    seen = seen[points[seen, 2].argsort()]
    (x, y, z), normals = points[seen].T, normals[seen]
    shade = 0.5 + 0.2 * normals[:, 2] + np.maximum(normals @ light, -0.05)
    colours = (
        np.concatenate([piece.colours for piece in figure])[seen] * shade[:, None]
        + 0.04 * shade[:, None] ** 4
    )
    colours = np.clip(colours * tint, 0, 255).astype(np.uint8)

    zoom = SIZE / box[2]
    side = int(np.ceil(1.5 * SPACING * zoom / -places[0, 2]))
    columns, rows = (
        np.clip((tangents * zoom + (SIZE - side + 1) / 2).astype(int), 0, SIZE - side)
        for tangents in (x / -z - box[0], y / z - box[1])
    )
    square = np.add.outer(SIZE * np.arange(side), np.arange(side)).ravel()
    owners = np.full(SIZE * SIZE, -1)
    np.maximum.at(
        owners, np.add.outer(SIZE * rows + columns, square).ravel(), np.arange(len(seen)).repeat(side**2)
    )
    covered = owners >= 0
    pixels.reshape(-1, 3)[covered] = colours[owners[covered]]


def _backdrop(photos: Sequence[Image.Image], chance: np.random.Generator) -> Image.Image:
    """A piece of a photo or a plain wall, with a floor and things strewn about."""

    def colour() -> tuple[int, ...]:
        return tuple((255 * dye(chance) ** 0.7).astype(int).tolist())

    picture = Image.new("RGB", (SIZE, SIZE), colour())
    if photos and chance.random() < PHOTO_SHARE:
        photo = photos[chance.integers(len(photos))]
        side = min(photo.size) * chance.uniform(0.45, 1)
        corner = np.subtract(photo.size, side) * chance.random(2)
        piece = photo.resize(picture.size, Image.Resampling.BICUBIC, (*corner, *(corner + side)))
        picture = Image.blend(picture, piece, chance.uniform(0.6, 1))
    draw = ImageDraw.Draw(picture)
    if chance.random() < 0.4:
        draw.rectangle((0, SIZE * chance.uniform(0.5, 0.85), SIZE, SIZE), colour())
    for _ in range(int(chance.exponential(7))):
        shape, fill = (draw.rectangle, draw.rectangle, draw.ellipse, draw.line)[chance.integers(4)], colour()
        corner, size = chance.uniform(-30, SIZE, 2), np.exp(chance.uniform(1, 4.8, 2))
        step = size * chance.uniform(1.2, 2.5) * chance.permutation([1, chance.normal(0, 0.3)])
        for copy in range(chance.choice([1, 1, 3, 9])):
            shape((*(corner + copy * step), *(corner + copy * step + size)), fill, width=2)
    grain = Image.fromarray(chance.integers(0, 256, (*chance.integers(3, 90, 2), 1), np.uint8).repeat(3, 2))
    return Image.blend(
        picture, grain.resize(picture.size, Image.Resampling.BILINEAR), 0.3 * chance.random() ** 2
    )
