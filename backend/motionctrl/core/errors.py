"""The one error type that interfaces show to users."""


class MotionCtrlError(Exception):
    """A failure whose message is one line that names the cause."""
