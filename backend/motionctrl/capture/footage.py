"""Reading a video or a photo as upright pictures, at the model's rate."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from motionctrl.core.clip import MODEL_FPS
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.media import PHOTO_FORMATS
from motionctrl.core.requests import MAX_SECONDS

# Containers that hold their own pictures. Playlists, which name other files or URLs, are left out.
DEMUXERS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,mxf,gif"
# These time frames in the order of decoding, not of showing, so the nth frame shown gets the nth packet's time.
UNORDERED = ("avi", "asf")
WORD_TAGS = ("title", "comment", "description", "keywords", "subject", "synopsis")
MAX_PIXELS = 80_000_000
LONGEST_SIDE = 960  # pixels that a frame is shrunk to
MISSING_SECONDS, MISSING_SHARE = 0.5, 0.02  # headers' lengths are not exact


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
        yield Frame(0.0, 1.0, read_photo(path))
        return
    if path.suffix.lower() in (".heic", ".heif", ".avif"):  # the decoder would read one tile of it as a video
        raise MotionCtrlError(f"{path} is a kind of photo that is not read; save it as a JPEG.")
    with _opened(path) as container:
        stream, seconds = _video_stream(container, path), (container.duration or 0) / av.time_base
        if container.format.name == "avi":  # its duration is guessed from the file's size, even when cut off
            seconds = float(stream.frames * (stream.time_base or 0))
        _check_length(seconds, path)
        start, taken, scaler = None, -1, av.video.reformatter.VideoReformatter()
        for stamp, frame in _decoded(container, stream, seconds, path):
            start = stamp if start is None else start
            _check_length(time := stamp - start, path)
            if (slot := int(time * MODEL_FPS + 0.25)) > taken:
                taken, width = slot, frame.width * float(stream.sample_aspect_ratio or 1)
                zoom = min(1, LONGEST_SIDE / max(width, frame.height))
                size = max(1, round(width * zoom)), max(1, round(frame.height * zoom))
                pixels = scaler.reformat(frame, *size, "rgb24").to_ndarray()
                picture = Image.fromarray(pixels).rotate(frame.rotation, expand=True)
                yield Frame(time, min(1, time / seconds) if seconds else 0, picture)


def pictures_at(path: Path, times: Iterable[float]) -> Iterator[Image.Image]:
    """The first picture at or after each of some rising times, or else the last, in one pass through the file."""
    frames = read_frames(path)
    frame = next(frames)
    for time in times:
        while frame.time < time and (later := next(frames, None)):
            frame = later
        yield frame.picture


def _decoded(
    container: av.container.InputContainer, stream: av.VideoStream, seconds: float, path: Path
) -> Iterator[tuple[float, av.VideoFrame]]:
    """The stream's frames, with their times. Some stream must last for about the `seconds` that the header promises."""
    end, due = 0.0, deque[float]()
    for packet in container.demux():
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None and packet.time_base:
            end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream is not stream:
            continue
        if container.format.name in UNORDERED and packet.size and packet.dts is not None and packet.time_base:
            due.append(float(packet.dts * packet.time_base))
        for frame in stream.decode(packet):
            if (time := due.popleft() if due else frame.time) is None:
                raise MotionCtrlError(f"{path} has no timestamps; save it as an MP4.")
            yield time, frame
    if end < seconds - max(MISSING_SECONDS, MISSING_SHARE * seconds):
        raise MotionCtrlError(f"{path} is cut off: it ends at {end:.1f} s of {seconds:.1f} s.")


def video_words(path: Path | str) -> str:
    """A video's title, comment and keywords, a line each."""
    path = Path(path)
    if is_photo(path):
        return ""
    with _opened(path) as container:
        tables = [container.metadata, *(stream.metadata for stream in container.streams.video)]
    tags = (tag for table in tables for tag in table.items())
    texts = (text for name, text in tags if name.lower().rpartition(".")[2] in WORD_TAGS)
    return "\n".join(dict.fromkeys(texts)).encode(errors="replace").decode()  # tags need not be UTF-8


@contextmanager
def _opened(path: Path) -> Iterator[av.container.InputContainer]:
    """The decoder is handed the open file, and is allowed no protocol by which to open another."""
    _check_file(path)
    limits = {"format_whitelist": DEMUXERS, "protocol_whitelist": "none"}
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=limits) as container,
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
        raise MotionCtrlError(f"{path} is cut off, or holds no pictures.")
    if stream.cctx is None:
        raise MotionCtrlError(f"{path} uses an unknown codec; convert it to H.264.")
    _check_size(stream.cctx.width, stream.cctx.height, path)
    return stream


def read_photo(path: Path) -> Image.Image:
    _check_file(path)
    try:
        with Image.open(path, formats=list(PHOTO_FORMATS.values())) as photo:
            _check_size(*photo.size, path)
            picture = ImageOps.exif_transpose(photo).convert("RGB")
    except Image.DecompressionBombError as error:
        raise _too_large(path) from error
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
        raise _too_large(path)


def _too_large(path: Path) -> MotionCtrlError:
    return MotionCtrlError(f"{path} has over {MAX_PIXELS // 10**6} megapixels; shrink it.")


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
