"""The commands that train and measure."""

import argparse
from pathlib import Path

from motionctrl.cli.common import AddParser, add_command, load_engine
from motionctrl.core.errors import MotionCtrlError

MINUTES = {"tokenizer": 22, "planner": 40, "language": 100, "evaluator": 2}
SUITES = (
    "actions",
    "sides",
    "manner",
    "parts",
    "scenes",
    "seams",
    "paths",
    "honesty",
    "catalogue",
    "tokenizer",
    "gaps",
)


def add_commands(add_parser: AddParser) -> None:
    parser = add_command(add_parser, "train", train, weights=False)
    parser.add_argument("stage", nargs="?", choices=MINUTES, help="default: all three, in order")
    parser.add_argument("--corpus", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a run there is resumed"
    )
    parser.add_argument(
        "--minutes", type=float, help=f"a stage's whole budget, across restarts (default: {MINUTES})"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--compile", action="store_true", help="with torch.compile, which needs a C++ compiler"
    )

    parser = add_command(add_parser, "evaluate", evaluate)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"default: all of {', '.join(SUITES)}")
    parser.add_argument("--corpus", type=Path, metavar="DIR", help="needed by the suites tokenizer and gaps")
    parser.add_argument("--prompts", choices=("test", "dev"), default="test", help="tune on dev; report test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--takes", type=int, default=2, help="of each prompt")

    add_command(add_parser, "bench", bench)


def train(options: argparse.Namespace) -> None:
    """Train a model from a corpus, or resume a run."""
    from motionctrl.model.device import pick_device
    from motionctrl.training.loop import Run
    from motionctrl.training.pipeline import train_stage

    if options.minutes is not None and not 0 < options.minutes < 1e6:
        raise MotionCtrlError(f"--minutes must be more than 0, not {options.minutes:g}.")
    for stage in [options.stage] if options.stage else MINUTES:
        run = Run(
            options.output,
            options.minutes or MINUTES[stage],
            pick_device(options.device),
            options.seed,
            options.compile,
        )
        train_stage(stage, options.corpus, run)


def evaluate(options: argparse.Namespace) -> None:
    """Measure how well the model does what it is asked."""
    if unknown := set(options.suites) - set(SUITES):
        raise MotionCtrlError(f"Unknown suite {unknown.pop()!r}; choose from {', '.join(SUITES)}.")
    from motionctrl.evaluation.report import report

    report(
        load_engine(options),
        options.suites or SUITES,
        options.prompts,
        options.corpus,
        options.seed,
        max(1, options.takes),
    )


def bench(options: argparse.Namespace) -> None:
    """Time every task, through Python and through the socket."""
    from motionctrl.evaluation.bench import run_benchmarks

    run_benchmarks(options.weights, options.device)
