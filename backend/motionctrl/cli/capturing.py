"""The command that captures motion from a video or a photo."""

import argparse
from pathlib import Path

from motionctrl.cli.common import (
    AddParser,
    add_command,
    add_output_options,
    load_engine,
    print_notes,
    progress_printer,
)
from motionctrl.cli.inputs import add_footage_options
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import MAX_SEED, check_frames, check_rate
from motionctrl.formats import check_output, save_clip

READING_SHARE = 0.9  # of the work


def add_commands(add_parser: AddParser) -> None:
    parser = add_command(add_parser, "capture", capture)
    parser.add_argument("file", type=Path, nargs="?", help="a video or a photo")
    add_output_options(parser, required=False)
    add_footage_options(parser)
    parser.add_argument("--progress", action="store_true", help="print lines such as 'progress 0.42'")
    parser.add_argument("--prepare", action="store_true", help="only download the pose models")


def capture(options: argparse.Namespace) -> None:
    """Capture a person's motion from a video, or a pose from a photo."""
    from motionctrl.capture import capture_span, find_people
    from motionctrl.capture.download import pose_models
    from motionctrl.capture.people import chosen_span

    if options.prepare:
        print(f"The pose models are in {pose_models()[0].parent}")
        return
    _check(options)
    progress = progress_printer(options)
    people = find_people(options.file, lambda share: progress(share * READING_SHARE))
    span, notes = chosen_span(people, options.person, options.span)
    check_frames(span.seconds * options.fps)
    clip = capture_span(load_engine(options), span, options.seed)
    clip = clip.resampled(options.fps) if len(clip) > 1 else clip.retimed(1, options.fps)
    save_clip(clip, options.output, options.force, options.columns)
    progress(1)
    print_notes(notes)
    print(f"{options.output}: {clip.seconds:.2f} s")


def _check(options: argparse.Namespace) -> None:
    if not (options.file and options.output):
        raise MotionCtrlError("Name a video or a photo, and an output with -o.")
    if not 0 <= options.seed <= MAX_SEED:
        raise MotionCtrlError(f"The seed must be from 0 to {MAX_SEED}.")
    check_rate(options.fps)
    check_output(options.output, options.force)
    if options.output.resolve() == options.file.resolve():
        raise MotionCtrlError(f"{options.output} is the video itself; choose another output.")
