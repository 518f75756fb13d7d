"""What commands read: clips, footage in their place, and a scene's steps."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from motionctrl.cli.common import load_engine, print_notes
from motionctrl.core.clip import Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import read_text
from motionctrl.core.media import FOOTAGE_SUFFIXES
from motionctrl.core.requests import Step
from motionctrl.core.wire import from_wire
from motionctrl.formats import load_clip


def read_clip(path: Path, options: argparse.Namespace) -> Clip:
    """A video is captured first, and a photo gives a clip of one frame."""
    if path.suffix.lower() not in FOOTAGE_SUFFIXES:
        return load_clip(path)
    from motionctrl.capture import capture_span, find_people
    from motionctrl.capture.people import chosen_span

    span, notes = chosen_span(find_people(path), options.person, options.span)
    print_notes(notes)
    return capture_span(load_engine(options), span)


def add_footage_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("--person", type=int, metavar="N", help="of several in footage, from 1 at the left")
    parser.add_argument("--span", type=int, metavar="N", help="of the person's spans (default: the longest)")
    return parser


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
