"""Character animation from a sentence. See docs/python.md."""

from typing import TYPE_CHECKING, Any

from motionctrl.core.clip import Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import (
    Between,
    Describe,
    Edit,
    Generate,
    Join,
    ListActions,
    Pin,
    Preview,
    Reconstruct,
    Result,
    Split,
    Step,
)
from motionctrl.formats import load_clip, save_clip

if TYPE_CHECKING:
    from motionctrl.engine import MotionCtrl

__version__ = "0.1.0"
__all__ = [
    "Between",
    "Clip",
    "Describe",
    "Edit",
    "Generate",
    "Join",
    "ListActions",
    "MotionCtrl",
    "MotionCtrlError",
    "Pin",
    "Preview",
    "Reconstruct",
    "Result",
    "Split",
    "Step",
    "load_clip",
    "save_clip",
]


def __getattr__(name: str) -> Any:
    """Importing torch takes seconds, so it waits until a model is wanted."""
    if name != "MotionCtrl":
        raise AttributeError(f"module 'motionctrl' has no attribute {name!r}")
    from motionctrl.engine import MotionCtrl

    return MotionCtrl
