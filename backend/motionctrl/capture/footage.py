"""Reading a video or a photo as upright pictures, at the model's rate."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from motionctrl.core.clip import MODEL_FPS
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import MAX_SECONDS

PHOTO_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".webp": "WEBP", ".bmp": "BMP"}
# Containers that hold their own pictures. Playlists, which name other files or URLs, are left out.
DEMUXERS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,mxf,gif"
WORD_TAGS = ("title", "comment", "description", "keywords", "subject", "synopsis")
MAX_PIXELS = 80_000_000
LONGEST_SIDE = 960  # pixels that a frame is shrunk to
MISSING_SECONDS = 0.5  # a video that ends this much before its header says is cut off


@dataclass(frozen=True)
class Frame:
    time: float  # s from the first frame, by the file's own timestamps
    share: float  # of the file that has been read
    picture: Image.Image


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_FORMATS


def read_frames(path: Path) -> Iterator[Frame]:
    """A photo, or a video's first frame in each twentieth of a second."""
    if is_photo(path):
        yield Frame(0.0, 1.0, _read_photo(path))
        return
    with _opened(path) as container:
        stream = _video_stream(container, path)
        promised = float(stream.duration * stream.time_base) if stream.duration and stream.time_base else 0.0
        seconds = promised or (container.duration or 0) / av.time_base
        _check_length(seconds, path)
        if not promised and len(container.streams) == 1:  # other streams may outlast the pictures
            promised = seconds
        start, end, taken = None, 0.0, -1
        scaler = av.video.reformatter.VideoReformatter()
        for frame in container.decode(stream):
            if frame.time is None:
                raise MotionCtrlError(f"{path} has no timestamps; save it as an MP4.")
            start = frame.time if start is None else start
            time, end = frame.time - start, frame.time + float((frame.duration or 0) * (frame.time_base or 0))
            _check_length(time, path)
            if (slot := int(time * MODEL_FPS + 0.25)) > taken:
                taken, width = slot, frame.width * float(stream.sample_aspect_ratio or 1)
                zoom = min(1, LONGEST_SIDE / max(width, frame.height))
                size = max(1, round(width * zoom)), max(1, round(frame.height * zoom))
                pixels = scaler.reformat(frame, *size, "rgb24").to_ndarray()
                picture = Image.fromarray(pixels).rotate(frame.rotation, expand=True)
                yield Frame(time, min(1, time / seconds) if seconds else 0, picture)
        if start is None or end < promised - MISSING_SECONDS:
            raise MotionCtrlError(f"{path} is cut off: its pictures end at {end:.1f} s of {promised:.1f} s.")


def video_words(path: Path | str) -> str:
    """A video's title, comment and keywords, a line each."""
    path = Path(path)
    if is_photo(path):
        return ""
    with _opened(path) as container:
        tags = [tag for part in (container, *container.streams.video) for tag in part.metadata.items()]
    texts = (text for name, text in tags if name.lower().rpartition(".")[2] in WORD_TAGS)
    return "\n".join(dict.fromkeys(texts))


@contextmanager
def _opened(path: Path) -> Iterator[av.container.InputContainer]:
    """The decoder is handed the open file, and is allowed no protocol by which to open another."""
    _check_file(path)
    limits = {"format_whitelist": DEMUXERS, "protocol_whitelist": "none"}
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=limits, metadata_errors="replace") as container,
        ):
            yield container
    except av.error.FFmpegError as error:
        raise MotionCtrlError(
            f"{path} is cut off, damaged, or not a video or photo of a kind that is read, such as MP4 or JPEG."
        ) from error
    except OSError as error:
        raise MotionCtrlError(f"Cannot read {path}: {error.strerror}.") from error


def _video_stream(container: av.container.InputContainer, path: Path) -> av.VideoStream:
    stream = container.streams.best("video") or next(iter(container.streams.video), None)
    if not isinstance(stream, av.VideoStream):
        raise MotionCtrlError(f"{path} holds no pictures.")
    if stream.codec_context is None:
        raise MotionCtrlError(f"{path} uses an unknown codec; convert it to H.264.")
    _check_size(stream.width, stream.height, path)
    return stream


def _read_photo(path: Path) -> Image.Image:
    _check_file(path)
    try:
        with Image.open(path, formats=list(PHOTO_FORMATS.values())) as photo:
            _check_size(*photo.size, path)
            picture = ImageOps.exif_transpose(photo).convert("RGB")
    except Image.DecompressionBombError as error:
        raise MotionCtrlError(f"{path} has over {MAX_PIXELS // 10**6} megapixels; shrink it.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise MotionCtrlError(f"{path} is cut off, damaged or not a photo.") from error
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return picture


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise MotionCtrlError(f"Cannot read {path}: there is no such file.")
    if not path.stat().st_size:
        raise MotionCtrlError(f"{path} is empty.")


def _check_size(width: int, height: int, path: Path) -> None:
    if width * height > MAX_PIXELS:
        raise MotionCtrlError(f"{path} has over {MAX_PIXELS // 10**6} megapixels; shrink it.")


def _check_length(seconds: float, path: Path) -> None:
    if seconds > MAX_SECONDS:
        raise MotionCtrlError(f"{path} is longer than {MAX_SECONDS // 60} minutes; trim it.")


class CutFinder:
    """Tells a new shot by a change of picture that is large, and far larger than the one before."""

    LEAST_CHANGE, LEAST_RATIO = 0.075, 3.0

    def __init__(self) -> None:
        self.last: np.ndarray | None = None
        self.change = 0.0

    def is_cut(self, picture: Image.Image) -> bool:
        small = np.asarray(picture.resize((32, 24), Image.Resampling.BOX, reducing_gap=1)) / 255
        change = 0.0 if self.last is None else float(abs(small - self.last).mean())
        cut = change > max(self.LEAST_CHANGE, self.LEAST_RATIO * self.change)
        self.last, self.change = small, change
        return cut
