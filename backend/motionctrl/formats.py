"""Clips as files. A file's suffix picks its format."""

from collections.abc import Callable
from pathlib import Path

from motionctrl.core.amass import read_amass, write_amass
from motionctrl.core.bvh import write_bvh
from motionctrl.core.clip import Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import check_writable, replacing
from motionctrl.preview import write_gif, write_mp4

WRITERS: dict[str, Callable[[Clip, Path], None]] = {
    ".npz": write_amass,
    ".bvh": write_bvh,
    ".gif": write_gif,
    ".mp4": write_mp4,
}


def load_clip(path: Path | str) -> Clip:
    """An AMASS .npz file, at its own frame rate."""
    return read_amass(Path(path))


def check_output(path: Path, overwrite: bool) -> None:
    """Refuse, before any work is done, an output that could not be written."""
    if path.suffix.lower() not in WRITERS:
        raise MotionCtrlError(
            f"Cannot write {path.name}: its suffix must be one of {', '.join(WRITERS)}. FBX comes from the add-on."
        )
    check_writable(path, overwrite)


def save_clip(clip: Clip, path: Path | str, overwrite: bool = False, columns: int = 66) -> None:
    """`columns` is the width of an .npz file's poses: 66, 72, 156 or 165."""
    path = Path(path)
    check_output(path, overwrite)
    with replacing(path, overwrite) as scratch:
        if path.suffix.lower() == ".npz":
            write_amass(clip, scratch, columns)
        else:
            WRITERS[path.suffix.lower()](clip, scratch)
