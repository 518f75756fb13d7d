"""What every imported clip gets: the model's rate, no glitches, and its feet on the floor."""

from itertools import pairwise

import numpy as np

from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.contacts import clearances, foot_contacts
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.placement import placed
from motionctrl.core.planting import plant_feet

SHORTEST = 0.5  # s
GLITCH = (
    0.16  # m by which the joints' mean step changes from one frame to the next; a hard landing is half that
)
ON_THE_FLOOR = 30  # percent of frames, at the least, in which a body touches it
SIGNATURE_POSES = 24
ALIKE = 0.01  # m, between the joints of two copies of one take


def tidied(clip: Clip) -> list[tuple[float, Clip]]:
    """The pieces between glitches, each with the second at which it starts, and moved to the origin."""
    pieces = []
    for start, end in pairwise([0, *_glitches(clip), len(clip)]):
        if end - start >= SHORTEST * clip.fps:
            piece = clip[start:end].resampled(MODEL_FPS)
            floor = np.percentile(clearances(piece).min(1), ON_THE_FLOOR)
            piece = placed(piece.posed(piece.rotations, piece.pelvis - [0, floor, 0]))
            planted = plant_feet(piece, foot_contacts(piece).astype(float), np.ones(len(piece), bool))
            pieces.append((start / clip.fps, planted))
    if not pieces:
        raise MotionCtrlError(f"it has no {SHORTEST} s of motion without a glitch")
    return pieces


def _glitches(clip: Clip) -> list[int]:
    """Frames that do not follow from the one before, such as the first after a calibration pose."""
    if len(clip) < 3:
        return []
    steps = np.diff(clip.positions, axis=0)
    surprises = np.linalg.norm(np.diff(steps, axis=0), axis=-1).mean(1)
    # A jump is one step that differs from both its neighbours. At low rates, all steps are longer.
    jumps = np.minimum(np.append(surprises, np.inf), np.insert(surprises, 0, np.inf))
    return (1 + np.flatnonzero(jumps > GLITCH * max(1, MODEL_FPS / clip.fps))).tolist()


def signature_of(clip: Clip) -> np.ndarray:
    """A few poses, wherever the clip stands."""
    positions = placed(clip.retimed(SIGNATURE_POSES, clip.fps)).positions
    return (positions - positions[:, :1]).astype(np.float32)


def is_copy(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether the signatures of two clips of one length show the same take."""
    return bool(np.linalg.norm(first - second, axis=-1).mean() < ALIKE)
