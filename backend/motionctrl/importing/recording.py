"""Motion on whatever skeleton a file has."""

from dataclasses import dataclass, replace

import numpy as np

from motionctrl.core.amass import MAX_FILE_SECONDS, MAX_FPS
from motionctrl.core.clip import MODEL_FPS
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.humanoid.bones import Bones


@dataclass(frozen=True)
class Recording:
    """In the file's own world and units. Row 0 is the rest pose, which need not be a pose that a body can take."""

    names: list[str]
    parents: list[int]
    rotations: np.ndarray  # (1 + frames, bones, 3, 3)
    heads: np.ndarray  # (1 + frames, bones, 3)
    tails: np.ndarray  # (bones, 3) in each bone's own axes
    fps: float
    title: str = ""  # of the take, where a file has several

    def bones_at(self, row: int) -> Bones:
        heads = self.heads[row]
        tails = heads + np.einsum("bij,bj->bi", self.rotations[row], self.tails)
        parents = {
            name: self.names[parent] if parent >= 0 else ""
            for name, parent in zip(self.names, self.parents, strict=True)
        }
        head_of, tail_of = (dict(zip(self.names, points, strict=True)) for points in (heads, tails))
        return Bones(parents, head_of, tail_of, frozenset(self.names))

    def turned(self, matrix: np.ndarray, rows: slice | int = slice(None)) -> Recording:
        rotations, heads = self.rotations.copy(), self.heads.copy()
        rotations[rows], heads[rows] = matrix @ rotations[rows], heads[rows] @ matrix.T
        return replace(self, rotations=rotations, heads=heads)


def stride_for(frames: int, fps: float) -> int:
    """Every how many frames to read. Raises if the take is past the limits."""
    if not 1 <= fps <= MAX_FPS:
        raise MotionCtrlError(f"its frame rate is {fps:g}, not between 1 and {MAX_FPS}")
    if frames / fps > MAX_FILE_SECONDS:
        raise MotionCtrlError(f"it is longer than {MAX_FILE_SECONDS} s")
    return max(1, int(fps / MODEL_FPS + 0.01))
