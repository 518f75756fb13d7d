"""Quick pictures of a clip, as a GIF or an MP4, without Blender."""

from collections.abc import Iterator
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageDraw

from motionctrl.core.clip import Clip
from motionctrl.core.rotations import normalize
from motionctrl.core.skeleton import JOINT

SIZE = 400
SUPERSAMPLING = 2
MAX_GIF_FPS = 50  # a GIF counts hundredths of a second, and viewers slow anything faster
CAMERA_OFFSET = np.array([2.6, 1.0, 4.2])
FOCAL_LENGTH = 1.95  # picture heights
BACKGROUND, GRID, SHADOW = (238, 240, 244), (205, 209, 217), (208, 211, 219)
COLOURS = {"left": (232, 126, 58), "right": (58, 132, 208), "": (122, 130, 146)}
OUTLINE = (44, 48, 58)

# A limb runs between two points, each a joint and an offset in that joint's frame, with a radius at each.
_Point = tuple[str, tuple[float, float, float], float]
_HERE = (0.0, 0.0, 0.0)


def _limbs() -> list[tuple[str, _Point, _Point]]:
    limbs: list[tuple[str, _Point, _Point]] = [
        ("", ("pelvis", (0, -0.03, 0), 0.115), ("spine2", _HERE, 0.1)),
        ("", ("spine2", _HERE, 0.1), ("spine3", (0, 0.1, 0), 0.125)),
        ("", ("neck", _HERE, 0.04), ("head", _HERE, 0.04)),
        ("", ("head", (0, 0.03, 0.02), 0.07), ("head", (0, 0.1, 0), 0.088)),
        ("", ("head", (0, 0.07, 0.09), 0.022), ("head", (0, 0.055, 0.115), 0.014)),
    ]
    for side, sign in (("left", 1), ("right", -1)):
        chains: list[list[_Point]] = [
            [("hip", _HERE, 0.078), ("knee", _HERE, 0.054), ("ankle", _HERE, 0.036)],
            [("ankle", (0, -0.04, -0.02), 0.04), ("foot", (0, 0.005, 0.05), 0.025)],
            [
                ("collar", _HERE, 0.05),
                ("shoulder", _HERE, 0.052),
                ("elbow", _HERE, 0.038),
                ("wrist", _HERE, 0.027),
            ],
            [("wrist", (0.03 * sign, 0, 0), 0.034), ("wrist", (0.13 * sign, 0, 0), 0.026)],
        ]
        for chain in chains:
            named = [(f"{side}_{joint}", offset, radius) for joint, offset, radius in chain]
            limbs += [(side, named[i], named[i + 1]) for i in range(len(named) - 1)]
    return limbs


def pictures(clip: Clip, size: int = SIZE, every: int = 1) -> Iterator[Image.Image]:
    """Every `every`th frame, from a camera that follows the pelvis. Left limbs are orange, right ones blue."""
    limbs = _limbs()
    points = [point for _, *ends in limbs for point in ends]
    anchors = [JOINT[joint] for joint, _, _ in points]
    offsets, radii = np.array([point[1] for point in points]), np.array([point[2] for point in points])
    colours = [COLOURS[side] for side, _, _ in limbs]
    reach = max(1, round(clip.fps / 2))
    for frame in range(0, len(clip), every):
        target = clip.pelvis[max(0, frame - reach) : frame + reach].mean(axis=0)
        target[1] = max(0.95, target[1])
        ends = (
            clip.positions[frame, anchors]
            + (clip.world_matrices[frame, anchors] @ offsets[..., None])[..., 0]
        )
        yield _draw(ends, radii, colours, target, size * SUPERSAMPLING).reduce(SUPERSAMPLING)


def write_gif(clip: Clip, path: Path) -> None:
    hundredths = round(100 / min(clip.fps, MAX_GIF_FPS))
    _encode(
        clip.resampled(100 / hundredths),
        path,
        "gif",
        "pal8",
        "split[a][b];[a]palettegen=32:0:stats_mode=single[p];[b][p]paletteuse=new=1:dither=none",
    )


def write_mp4(clip: Clip, path: Path) -> None:
    _encode(clip, path, "libx264", "yuv420p", "null")


def _encode(clip: Clip, path: Path, codec: str, pixel_format: str, filters: str) -> None:
    writer = imageio_ffmpeg.write_frames(
        str(path.resolve()),
        (SIZE, SIZE),
        pix_fmt_out=pixel_format,
        fps=clip.fps,
        codec=codec,
        output_params=["-vf", filters],
    )
    writer.send(None)
    for picture in pictures(clip):
        writer.send(picture.tobytes())
    writer.close()


def _draw(ends: np.ndarray, radii: np.ndarray, colours: list, target: np.ndarray, size: int) -> Image.Image:
    back = normalize(CAMERA_OFFSET)
    right = normalize(np.cross([0, 1, 0], back))
    view = np.stack([right, -np.cross(back, right), -back], axis=1)

    def project(world: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pixels, and pixels a metre at that depth."""
        seen = (world - target - CAMERA_OFFSET) @ view
        zoom = FOCAL_LENGTH * size / np.maximum(seen[..., 2], 0.1)
        return seen[..., :2] * zoom[..., None] + size / 2, zoom

    picture = Image.new("RGB", (size, size), BACKGROUND)
    draw = ImageDraw.Draw(picture)
    centre = np.round(target * [2, 0, 2]) / 2
    for across in np.arange(-2.5, 2.6, 0.5):
        for line in ([[across, 0, -2.5], [across, 0, 2.5]], [[-2.5, 0, across], [2.5, 0, across]]):
            draw.line(project(centre + line)[0].ravel().tolist(), GRID, SUPERSAMPLING)
    pixels, zoom = project(ends * [1, 0, 1])
    for limb in range(len(colours)):
        pair = slice(2 * limb, 2 * limb + 2)
        _capsule(draw, pixels[pair], (radii * zoom)[pair] * 0.6, SHADOW)
    pixels, zoom = project(ends)
    for limb in np.argsort(zoom[::2] + zoom[1::2]):
        pair = slice(2 * limb, 2 * limb + 2)
        _capsule(draw, pixels[pair], (radii * zoom)[pair] + size / 500, OUTLINE)
        _capsule(draw, pixels[pair], (radii * zoom)[pair], colours[limb])
    return picture


def _capsule(draw: ImageDraw.ImageDraw, centres: np.ndarray, radii: np.ndarray, colour: tuple) -> None:
    (x0, y0, r0), (x1, y1, r1) = np.column_stack([centres, radii]).tolist()
    length = max(((x1 - x0) ** 2 + (y1 - y0) ** 2) ** 0.5, 1e-6)
    nx, ny = (y0 - y1) / length, (x1 - x0) / length
    corners = [(x0, y0, r0), (x1, y1, r1), (x1, y1, -r1), (x0, y0, -r0)]
    draw.polygon([(x + nx * r, y + ny * r) for x, y, r in corners], colour)
    for x, y, r in corners[:2]:
        draw.ellipse([x - r, y - r, x + r, y + r], colour)
