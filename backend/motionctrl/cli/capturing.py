"""The command that captures motion from a video or a photo."""

import argparse
import sys
from pathlib import Path

from motionctrl.cli.common import AddParser, add_command, load_engine
from motionctrl.core.amass import POSE_COLUMNS
from motionctrl.core.clip import MODEL_FPS
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import MAX_SEED, check_frames, check_rate
from motionctrl.formats import check_output, save_clip

READING_SHARE = 0.9  # of the work


def add_commands(add_parser: AddParser) -> None:
    parser = add_command(add_parser, "capture", capture)
    parser.add_argument("file", type=Path, nargs="?", help="a video or a photo")
    parser.add_argument("-o", "--output", type=Path, help=".npz, .bvh, .gif or .mp4")
    parser.add_argument("--person", type=int, metavar="N", help="of several, from 1 at the left")
    parser.add_argument("--span", type=int, metavar="N", help="of the person's spans (default: the longest)")
    parser.add_argument("--force", action="store_true", help="overwrite the output")
    parser.add_argument("--fps", type=float, default=MODEL_FPS, help="of the output (default: 20)")
    parser.add_argument(
        "--columns", type=int, choices=POSE_COLUMNS, default=66, help="of an .npz file's poses"
    )
    parser.add_argument("--seed", type=int, default=0, help="another seed fills gaps in another way")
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
    shown = -1.0

    def progress(share: float) -> None:
        nonlocal shown
        if options.progress and round(share, 2) > shown:
            shown = round(share, 2)
            print(f"progress {shown:.2f}", flush=True)

    people = find_people(options.file, lambda share: progress(share * READING_SHARE))
    span, notes = chosen_span(people, options.person, options.span)
    check_frames(span.seconds * options.fps)
    clip = capture_span(load_engine(options), span, options.seed)
    clip = clip.resampled(options.fps) if len(clip) > 1 else clip.retimed(1, options.fps)
    save_clip(clip, options.output, options.force, options.columns)
    progress(1)
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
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
