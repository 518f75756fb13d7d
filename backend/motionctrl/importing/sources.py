"""One file as tidy clips. This runs in worker processes, so it needs no torch."""

from dataclasses import dataclass
from pathlib import Path

from motionctrl.core.amass import read_amass
from motionctrl.core.clip import Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.importing.blender_reading import read_with_blender
from motionctrl.importing.bvh_reading import read_bvh
from motionctrl.importing.conversion import to_clip
from motionctrl.importing.tidying import tidied

MOTION_SUFFIXES = (".bvh", ".npz", ".fbx", ".glb", ".gltf")


@dataclass(frozen=True)
class Piece:
    clip: Clip
    start: float  # s into its take
    take: str = ""  # its name, where the file has several


def read_pieces(path: Path, blender: str | None) -> list[Piece]:
    try:
        if path.suffix.lower() == ".npz":
            return pieces_of(read_amass(path))
        recordings = [read_bvh(path)] if path.suffix.lower() == ".bvh" else read_with_blender(path, blender)
    except OSError as error:
        raise MotionCtrlError(f"it cannot be read: {error.strerror}") from error
    pieces, problems = [], []
    for recording in recordings:
        try:
            pieces += pieces_of(to_clip(recording), recording.title if len(recordings) > 1 else "")
        except MotionCtrlError as problem:  # such as a one-frame bind pose among the takes
            problems.append(problem)
    if not pieces:
        raise problems[0]
    return pieces


def pieces_of(clip: Clip, take: str = "") -> list[Piece]:
    return [Piece(piece, start, take) for start, piece in tidied(clip)]
