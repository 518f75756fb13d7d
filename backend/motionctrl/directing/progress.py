"""Passing a task's rough frames on as previews."""

from collections.abc import Generator

from motionctrl.core.clip import Clip
from motionctrl.core.requests import Preview, Result

type Task = Generator[Preview, None, Result]


def finish[T](work: Generator[Clip, None, T]) -> T:
    """The work's result, with none of its frames shown."""
    while True:
        try:
            next(work)
        except StopIteration as finished:
            return finished.value


class Progress:
    def __init__(self, expected_frames: float) -> None:
        self.expected, self.done = max(1.0, expected_frames), 0

    def of[T](self, work: Generator[Clip, None, T]) -> Generator[Preview, None, T]:
        while True:
            try:
                frames = next(work)
            except StopIteration as finished:
                return finished.value
            self.done += len(frames)
            if frames:
                yield Preview(frames, min(0.99, self.done / self.expected))
