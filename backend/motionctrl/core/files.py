"""Reading text, and writing files so that a failure, or a file that is already there, loses nothing."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import MotionCtrlError

MAX_TEXT_BYTES = 2**20


def check_writable(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise MotionCtrlError(f"{path} is a folder; name a file.")
    if path.exists() and not overwrite:
        raise MotionCtrlError(f"{path} already exists; choose another name, or force overwriting it.")


@contextmanager
def replacing(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path of the same name, which becomes `path` only if the block succeeds."""
    try:
        check_writable(path, overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".motionctrl-") as folder:
            scratch = Path(folder, path.name)
            yield scratch
            scratch.replace(path)
    except OSError as error:
        raise MotionCtrlError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_private(path: Path, text: str) -> None:
    """A file that only its owner can read."""
    with replacing(path) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_text(text, encoding="utf-8")


def read_text(path: Path, most_bytes: int = MAX_TEXT_BYTES) -> str:
    try:
        if path.stat().st_size > most_bytes:
            raise MotionCtrlError(f"{path} is over {most_bytes >> 20} MiB; split it up.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise MotionCtrlError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise MotionCtrlError(f"{path} is not UTF-8 text; save it as that.") from error
