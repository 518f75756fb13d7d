"""A few frames of a clip, side by side in the one picture that a vision-language model is shown."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from motionctrl.core.media import VIDEO_SUFFIXES
from motionctrl.importing.sources import Piece
from motionctrl.preview import pictures

GRID, CELL = 2, 256  # frames along a side, and their pixels
SHARES = (np.arange(GRID**2) + 0.5) / GRID**2  # of a clip, at which they lie


def sheets_of(pieces: Sequence[Piece], path: Path) -> Iterator[Image.Image]:
    """A sheet for each of a file's pieces: of its footage, which is decoded once, or else of previews."""
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        for clip in (piece.clip for piece in pieces):
            yield _sheet(next(pictures(clip[int(share * len(clip)) :], CELL)) for share in SHARES)
        return
    from motionctrl.capture.footage import pictures_at

    times = [piece.start + SHARES * piece.clip.seconds for piece in pieces]
    rising = np.unique(times)  # several people's pieces overlap
    cells = {
        time: ImageOps.pad(picture, (CELL, CELL))
        for time, picture in zip(rising, pictures_at(path, rising), strict=True)
    }
    yield from (_sheet(cells[time] for time in own) for own in times)


def _sheet(cells: Iterable[Image.Image]) -> Image.Image:
    sheet = Image.new("RGB", (GRID * CELL,) * 2)
    for number, cell in enumerate(cells):
        sheet.paste(cell, (number % GRID * CELL, number // GRID * CELL))
    return sheet
