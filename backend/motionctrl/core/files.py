"""Writing files so that a failure, or a file that is already there, loses nothing."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import MotionCtrlError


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
