"""What commands read: clips, footage in their place, and a scene's steps."""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from motionctrl.cli.common import load_engine, print_notes
from motionctrl.core.clip import Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import read_text
from motionctrl.core.media import FOOTAGE_SUFFIXES, VISIONS
from motionctrl.core.requests import Step, check_seed
from motionctrl.core.wire import from_wire
from motionctrl.formats import load_clip

if TYPE_CHECKING:
    from motionctrl.capture.people import Span


def is_footage(path: Path) -> bool:
    return path.suffix.lower() in FOOTAGE_SUFFIXES


def read_clip(path: Path, options: argparse.Namespace) -> Clip:
    """A video is captured first, and a photo gives a clip of one frame."""
    return captured(read_span(path, options), options) if is_footage(path) else load_clip(path)


def read_span(
    path: Path, options: argparse.Namespace, progress: Callable[[float], None] = lambda share: None
) -> Span:
    """Of the people in the footage, the one that the options choose."""
    from motionctrl.capture import find_people
    from motionctrl.capture.people import chosen_span

    check_seed(getattr(options, "seed", None))
    span, notes = chosen_span(find_people(path, progress), options.person, options.span)
    print_notes(notes)
    return span


def captured(span: Span, options: argparse.Namespace) -> Clip:
    from motionctrl.capture import capture_span

    return capture_span(load_engine(options), span, options.seed, options.vision)


def add_footage_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("--person", type=int, metavar="N", help="of several in footage, from 1 at the left")
    parser.add_argument("--span", type=int, metavar="N", help="of the person's spans (default: the longest)")
    parser.add_argument(
        "--vision",
        choices=VISIONS,
        default=VISIONS[0],
        help="footage is read by a pose estimator, or by the language model itself (default: %(default)s)",
    )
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
