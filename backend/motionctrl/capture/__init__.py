"""Motion from a video, and a pose from a photo. See docs/capture.md."""

from importlib.util import find_spec

from motionctrl.core.errors import MotionCtrlError

if not (find_spec("av") and find_spec("ai_edge_litert")):
    raise MotionCtrlError("Capture needs an optional extra: pip install 'motionctrl[capture]'.")

from motionctrl.capture.footage import video_words
from motionctrl.capture.pipeline import capture_all, capture_span, describe_span, find_people

__all__ = ["capture_all", "capture_span", "describe_span", "find_people", "video_words"]
