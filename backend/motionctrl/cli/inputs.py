"""A scene's steps, from a file."""

import json
from dataclasses import replace
from pathlib import Path

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import read_text
from motionctrl.core.requests import Step
from motionctrl.core.wire import from_wire
from motionctrl.formats import load_clip


def read_steps(path: Path) -> tuple[Step, ...]:
    """A JSON list of steps. A step's `locked` names a clip file, from the list's own folder."""
    try:
        entries = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise MotionCtrlError(f"{path} is not JSON: {error}.") from error
    if not (entries and isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise MotionCtrlError(f'{path} must hold a list of steps, such as [{{"prompt": "walks"}}].')
    steps = []
    for number, entry in enumerate(entries, start=1):
        locked = entry.pop("locked", None)
        step = from_wire(Step, entry, f"step {number}")
        steps.append(replace(step, locked=load_clip(path.parent / str(locked))) if locked else step)
    return tuple(steps)
