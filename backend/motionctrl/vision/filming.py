"""A quick renderer for training: a dressed figure before a random backdrop, from a random camera."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from motionctrl.capture.landmarks import CARRIERS, SITES
from motionctrl.core import rotations as rot
from motionctrl.core.clip import Clip
from motionctrl.vision.figure import SPACING, Piece, dressed_figure, dye
from motionctrl.vision.glimpses import SIZE, Glimpses, boxes_around, cropped, moments

BODY_PIXELS = 260  # the side of a usual crop, in the backdrop
PHOTO_SHARE = 0.65  # of backdrops


def filmed(
    clip: Clip, photos: Sequence[Image.Image], chance: np.random.Generator
) -> tuple[Glimpses, np.ndarray]:
    """The clip as footage of it would be glimpsed, and its landmarks in each crop, from -1 to 1.

    Some backdrops are cut from `photos`.
    """
    frames = moments(len(clip))
    clip = clip.posed(clip.rotations[frames], clip.pelvis[frames])
    turns, places = _before_a_camera(clip, chance)
    marks = places[:, CARRIERS] + np.einsum("fjab,jb->fja", turns[:, CARRIERS], SITES)
    tracked = marks + chance.normal(0, 0.015, marks.shape[1:]) + chance.normal(0, 0.008, marks.shape)
    boxes = boxes_around((tracked[..., 0] - 1j * tracked[..., 1]) / -tracked[..., 2])
    boxes[:, 2] *= chance.uniform(0.92, 1.08)

    # The backdrop ends near the crops' edges, sometimes within them.
    reach = boxes[:, 2:] * chance.uniform([0.3, 0.38], [1.0, 0.75], (2, 1, 2))
    low, high = (boxes[:, :2] - reach[0]).min(0), (boxes[:, :2] + reach[1]).max(0)
    zoom = BODY_PIXELS / boxes[:, 2].mean()
    width, height = ((high - low) * zoom).astype(int).tolist()
    backdrop = _backdrop(width, height, photos, chance)
    in_backdrop = (boxes - [*low, 0]) * zoom

    figure, blur = dressed_figure(chance), ImageFilter.GaussianBlur(0.45 + 1.1 * chance.random() ** 2)
    light = rot.normalize(chance.normal([0, 0.8, 0.7], 0.6)) * chance.uniform(0.2, 0.6)
    tint = 255 * chance.uniform(0.65, 1.1) * chance.uniform(0.9, 1.1, 3)
    crops = []
    for turn, place, box, behind in zip(turns, places, boxes, in_backdrop, strict=True):
        pixels = np.array(cropped(backdrop, behind))
        _paint(pixels, figure, *(each.astype(np.float32) for each in (turn, place, box, light, tint)))
        crops.append(Image.fromarray(pixels).filter(blur))
    in_crops = 2 * (marks[..., :2] * [-1, 1] / marks[..., 2:] - boxes[:, None, :2]) / boxes[:, None, 2:]
    return Glimpses(crops, in_backdrop), in_crops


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


def _backdrop(
    width: int, height: int, photos: Sequence[Image.Image], chance: np.random.Generator
) -> Image.Image:
    """A piece of a photo or a plain wall, with a floor and things strewn about."""

    def colour() -> tuple[int, ...]:
        return tuple((255 * dye(chance) ** 0.7).astype(int).tolist())

    picture = Image.new("RGB", (width, height), colour())
    if photos and chance.random() < PHOTO_SHARE:
        photo = photos[chance.integers(len(photos))]
        size = (
            np.array([width, height])
            * min(photo.width / width, photo.height / height)
            * chance.uniform(0.3, 0.8)
        )
        corner = (photo.size - size) * chance.random(2)
        piece = photo.resize((width, height), Image.Resampling.BILINEAR, (*corner, *(corner + size)))
        picture = Image.blend(picture, piece, chance.uniform(0.6, 1))
    draw = ImageDraw.Draw(picture)
    if chance.random() < 0.6:
        draw.rectangle((0, height * chance.uniform(0.5, 0.85), width, height), colour())
    for _ in range(int(chance.exponential(10) * width / BODY_PIXELS)):
        shape, fill = (draw.rectangle, draw.rectangle, draw.ellipse, draw.line)[chance.integers(4)], colour()
        corner, size = chance.uniform(-30, [width, height]), np.exp(chance.uniform(1, 4.8, 2))
        step = size * chance.uniform(1.2, 2.5) * chance.permutation([1, chance.normal(0, 0.3)])
        for copy in range(chance.choice([1, 1, 3, 9])):
            shape((*(corner + copy * step), *(corner + copy * step + size)), fill, width=2)
    grain = Image.fromarray(chance.integers(0, 256, (*chance.integers(3, 90, 2), 1), np.uint8).repeat(3, 2))
    return Image.blend(
        picture, grain.resize(picture.size, Image.Resampling.BILINEAR), 0.3 * chance.random() ** 2
    )
