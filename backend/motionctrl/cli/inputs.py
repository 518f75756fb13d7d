"""The text files that commands read."""

import json
from dataclasses import replace
from pathlib import Path

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import Step, tidy
from motionctrl.core.wire import from_wire
from motionctrl.formats import load_clip

MAX_FILE_BYTES = 2**20


def read_prompts(path: Path) -> list[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    lines = enumerate(_read_text(path).split("\n"), start=1)
    prompts = [(number, prompt) for number, line in lines if (prompt := tidy(line))]
    if not prompts:
        raise MotionCtrlError(f"{path} has no prompts.")
    return prompts


def read_steps(path: Path) -> tuple[Step, ...]:
    """A JSON list of steps. A step's `locked` names a clip file, from the list's own folder."""
    try:
        entries = json.loads(_read_text(path))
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


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise MotionCtrlError(f"{path} is over 1 MiB; split it up.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise MotionCtrlError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise MotionCtrlError(f"{path} is not UTF-8 text; save it as that.") from error
