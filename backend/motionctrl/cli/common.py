"""What the commands share. Torch is imported only once the input has been found good."""

import _thread
import argparse
import gc
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from motionctrl.core.amass import POSE_COLUMNS
from motionctrl.core.clip import MODEL_FPS
from motionctrl.core.errors import MotionCtrlError

if TYPE_CHECKING:
    from motionctrl.engine import MotionCtrl

AddParser = Callable[..., argparse.ArgumentParser]


def add_command(
    add_parser: AddParser, name: str, run: Callable[[argparse.Namespace], None], weights: bool = True
) -> argparse.ArgumentParser:
    """A command whose help is its function's docstring."""
    parser = add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    parser.add_argument("--device", choices=("cuda", "mps", "cpu"), help="default: the best that there is")
    parser.add_argument("--parent", type=int, metavar="PID", help="stop when this process has ended")
    if weights:
        parser.add_argument(
            "--weights", type=Path, metavar="DIR", help="a trained model, in place of the shipped one"
        )
    return parser


def add_output_options(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """Those of a command that writes a clip."""
    parser.add_argument("-o", "--output", type=Path, required=required, help=".npz, .bvh, .gif or .mp4")
    parser.add_argument("--force", action="store_true", help="overwrite the output")
    parser.add_argument("--fps", type=float, default=MODEL_FPS, help="of the output (default: 20)")
    parser.add_argument(
        "--columns", type=int, choices=POSE_COLUMNS, default=66, help="of an .npz file's poses"
    )
    parser.add_argument("--seed", type=int, default=0, help="another seed gives another take")


def check_minutes(minutes: float | None) -> None:
    if minutes is not None and not 0 < minutes < 1e6:
        raise MotionCtrlError(f"--minutes must be more than 0, not {minutes:g}.")


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def progress_printer(options: argparse.Namespace) -> Callable[[float], None]:
    """With --progress, it prints each new hundredth, as the add-on reads it."""
    shown = -1.0

    def show(share: float) -> None:
        nonlocal shown
        if options.progress and round(share, 2) > shown:
            shown = round(share, 2)
            print(f"progress {shown:.2f}", flush=True)

    return show


def stop_after(pid: int) -> None:
    """Stop as on Ctrl+C, and so tidy up, when that process ends or terminates this one."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        _thread.interrupt_main(signal.SIGTERM)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=watch, daemon=True).start()


def load_engine(options: argparse.Namespace) -> MotionCtrl:
    """Once for a command, however often it is asked for."""
    if "engine" in options:
        return options.engine
    with loading_for_good():
        import torch
        from threadpoolctl import threadpool_limits

        from motionctrl.engine import MotionCtrl

        torch.set_num_threads(1)  # the networks are too small to gain from more, and Blender needs a core
        threadpool_limits(1, "blas")  # numpy's threads wait for each other whenever a core is busy
        options.engine = MotionCtrl(options.weights, options.device)
    return options.engine


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Collecting garbage while torch is imported costs half a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
