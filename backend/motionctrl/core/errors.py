"""The errors that interfaces show to users."""


class MotionCtrlError(Exception):
    """A failure whose message is one line that names the cause."""


class BackendLost(MotionCtrlError):
    """The backend is absent, or has stopped answering."""
