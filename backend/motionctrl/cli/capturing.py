"""The commands that capture motion from a video or a photo, and train the model to see them."""

import argparse
from pathlib import Path

from motionctrl.cli.common import AddParser, add_command, add_output_options, check_minutes, progress_printer
from motionctrl.cli.inputs import add_footage_options, captured, read_span
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import check_frames, check_rate
from motionctrl.formats import check_output, save_clip

READING_SHARE = 0.9  # of the work
MOST_SHOTS = 100_000


def add_commands(add_parser: AddParser) -> None:
    parser = add_command(add_parser, "capture", capture)
    parser.add_argument("file", type=Path, nargs="?", help="a video or a photo")
    add_output_options(parser, required=False)
    add_footage_options(parser)
    parser.add_argument("--progress", action="store_true", help="print lines such as 'progress 0.42'")
    parser.add_argument("--prepare", action="store_true", help="only download the pose models")

    parser = add_command(add_parser, "train-projector", train_projector)
    parser.add_argument("--corpus", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a run there is resumed"
    )
    parser.add_argument(
        "--minutes", type=float, default=11, help="of training, across restarts (default: 11)"
    )
    parser.add_argument("--shots", type=int, default=1400, help="to film first (default: 1400)")
    parser.add_argument(
        "--backdrops", type=Path, metavar="DIR", help="photos of places, to film them against"
    )


def capture(options: argparse.Namespace) -> None:
    """Capture a person's motion from a video, or a pose from a photo."""
    from motionctrl.capture.download import pose_models

    if options.prepare:
        print(f"The pose models are in {pose_models()[0].parent}")
        return
    _check(options)
    progress = progress_printer(options)
    span = read_span(options.file, options, lambda share: progress(share * READING_SHARE))
    check_frames(span.seconds * options.fps)
    clip = captured(span, options)
    clip = clip.resampled(options.fps) if len(clip) > 1 else clip.retimed(1, options.fps)
    save_clip(clip, options.output, options.force, options.columns)
    progress(1)
    print(f"{options.output}: {clip.seconds:.2f} s")


def train_projector(options: argparse.Namespace) -> None:
    """Train the projector through which a language model sees pictures, for --vision pictures."""
    check_minutes(options.minutes)
    if not 1 <= options.shots <= MOST_SHOTS:
        raise MotionCtrlError(f"--shots must be between 1 and {MOST_SHOTS}, not {options.shots}.")
    from motionctrl.model.device import pick_device
    from motionctrl.model.stored import SHIPPED_WEIGHTS
    from motionctrl.training.loop import Run
    from motionctrl.vision import training

    run = Run(options.output, options.minutes, pick_device(options.device))
    training.train_projector(
        options.corpus, options.weights or SHIPPED_WEIGHTS, run, options.shots, options.backdrops
    )
    print(f"Put {options.output / 'projector.safetensors'} in the folder of its model.")


def _check(options: argparse.Namespace) -> None:
    if not (options.file and options.output):
        raise MotionCtrlError("Name a video or a photo, and an output with -o.")
    check_rate(options.fps)
    check_output(options.output, options.force)
    if options.output.resolve() == options.file.resolve():
        raise MotionCtrlError(f"{options.output} is the video itself; choose another output.")
