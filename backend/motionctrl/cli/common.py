"""What the commands share. Torch is imported only once the input has been found good."""

import argparse
import gc
from collections.abc import Callable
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
    if weights:
        parser.add_argument(
            "--weights", type=Path, metavar="DIR", help="a trained model, in place of the shipped one"
        )
    return parser


def load_engine(options: argparse.Namespace) -> "MotionCtrl":
    gc.disable()  # collecting while torch is imported costs half a second
    try:
        import torch

        from motionctrl.engine import MotionCtrl

        torch.set_num_threads(1)  # the networks are too small to gain from more, and Blender needs a core
        return MotionCtrl(options.weights, options.device)
    finally:
        gc.freeze()
        gc.enable()
