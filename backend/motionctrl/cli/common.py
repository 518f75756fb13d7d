"""What the commands share. Torch is imported only once the input has been found good."""

import _thread
import argparse
import gc
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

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


def load_engine(options: argparse.Namespace) -> "MotionCtrl":
    """Once for a command, however often it is asked for."""
    if "engine" in options:
        return options.engine
    gc.disable()  # collecting while torch is imported costs half a second
    try:
        import torch

        from motionctrl.engine import MotionCtrl

        torch.set_num_threads(1)  # the networks are too small to gain from more, and Blender needs a core
        options.engine = MotionCtrl(options.weights, options.device)
        return options.engine
    finally:
        gc.freeze()
        gc.enable()
