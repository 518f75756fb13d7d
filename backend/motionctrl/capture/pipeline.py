"""Capture from end to end. Torch is imported only once somebody has been found."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from motionctrl.capture.footage import Frame, read_frames
from motionctrl.capture.people import Person, Span, people_among
from motionctrl.capture.tracking import follow_people
from motionctrl.core.clip import Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.media import PHOTO_FRAMES, VISIONS
from motionctrl.core.requests import Describe, Description
from motionctrl.core.seams import held

if TYPE_CHECKING:
    from motionctrl.engine import MotionCtrl


def find_people(path: Path | str, progress: Callable[[float], None] = lambda share: None) -> list[Person]:
    """Everyone who can be captured, from left to right. `progress` is told the share of the file that is read."""
    file = Path(path)

    def frames() -> Iterator[Frame]:
        for frame in read_frames(file):
            yield frame
            progress(frame.share)

    return people_among(follow_people(frames()), file)


def capture_span(engine: MotionCtrl, span: Span, seed: int = 0, vision: str = VISIONS[0]) -> Clip:
    """One span of a person, at 20 frames a second. `seed` picks how the model makes what was not seen."""
    if vision not in VISIONS:
        raise MotionCtrlError(f"There is no vision {vision!r}; choose from {', '.join(VISIONS)}.")
    if vision == "pictures":
        from motionctrl.vision.watching import performed

        return performed(engine, span, seed)
    from motionctrl.capture.solving import solve

    return solve(engine, span, seed)


def describe_span(engine: MotionCtrl, span: Span, vision: str = VISIONS[0]) -> Description:
    if vision == "pictures":
        from motionctrl.vision.watching import described

        return described(engine, span)
    clip = capture_span(engine, span, vision=vision)
    description = engine.run(Describe(held(clip, PHOTO_FRAMES) if span.is_photo else clip)).description
    assert description is not None
    return description


def capture_all(engine: MotionCtrl, path: Path | str) -> list[Clip]:
    """Every usable span of every person."""
    return [capture_span(engine, span) for person in find_people(path) for span in person.spans]
