"""The commands that train and measure."""

import argparse
from pathlib import Path

from motionctrl.cli.common import AddParser, add_command, check_minutes, load_engine
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import check_writable

MODEL_STAGES = ("tokenizer", "planner", "language")
MINUTES = {"tokenizer": 22, "planner": 60, "language": 100, "cutter": 10, "evaluator": 3.5}
LONGEST_BENCH = 900  # s
MOST_VARIATIONS, MOST_ROUNDS = 500_000, 32
SUITES = (
    *("captions", "actions", "sides", "manner", "games", "combinations", "parts", "scenes", "endurance"),
    *("seams", "paths", "honesty", "catalogue", "tokenizer", "gaps"),
)
SUITES_OF_PROMPTS = {"test": SUITES, "dev": SUITES, "freeform": ("actions", "combinations", "scenes")}


def add_commands(add_parser: AddParser) -> None:
    parser = add_command(add_parser, "train", train, weights=False)
    parser.add_argument("stage", nargs="?", choices=MINUTES, help="default: the model's three, in order")
    parser.add_argument("--corpus", type=Path, metavar="DIR", help="the cutter needs none")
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
    parser.add_argument(
        "--backbone", metavar="NAME", help="a causal model on Hugging Face or in a folder, to adapt with LoRA"
    )
    parser.add_argument(
        "--four-bit", action="store_true", help="load the backbone in 4 bits, with bitsandbytes"
    )
    parser.add_argument("--rows", type=int, default=88, help="a batch has 32 steps or 16 plans for each")
    parser.add_argument(
        "--variations",
        type=int,
        default=0,
        metavar="N",
        help="altered examples to pack, for long runs on a GPU",
    )
    parser.add_argument(
        "--rounds",
        type=int,
        default=1,
        metavar="N",
        help="of synthesis and variations, each with other clips",
    )

    parser = add_command(add_parser, "evaluate", evaluate)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"default: all of {', '.join(SUITES)}")
    parser.add_argument("--corpus", type=Path, required=True, metavar="DIR")
    parser.add_argument("-o", "--output", type=Path, default=Path("evaluation.html"), metavar="FILE")
    parser.add_argument("--force", action="store_true", help="overwrite the report")
    parser.add_argument(
        "--evaluator",
        type=Path,
        default=Path("runs/evaluator"),
        metavar="DIR",
        help="one is trained there if there is none (default: %(default)s)",
    )
    parser.add_argument("--prompts", choices=SUITES_OF_PROMPTS, default="test", help="tune on dev only")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--takes", type=int, default=2, help="of each prompt")

    parser = add_command(add_parser, "bench", bench)
    parser.add_argument(
        "--seconds", type=float, nargs="+", default=[2, 10, 600], help="of motion (default: 2 10 600)"
    )


def train(options: argparse.Namespace) -> None:
    """Train a model from a corpus, or resume a run."""
    from motionctrl.model.device import pick_device
    from motionctrl.training.loop import Run
    from motionctrl.training.pipeline import train_stage

    check_minutes(options.minutes)
    if options.corpus is None and options.stage != "cutter":
        raise MotionCtrlError("Name the corpus to train on, with --corpus.")
    if options.rows < 1:
        raise MotionCtrlError(f"--rows must be 1 or more, not {options.rows}.")
    if not 0 <= options.variations <= MOST_VARIATIONS:
        raise MotionCtrlError(f"--variations must be from 0 to {MOST_VARIATIONS}.")
    if not 1 <= options.rounds <= MOST_ROUNDS:
        raise MotionCtrlError(f"--rounds must be from 1 to {MOST_ROUNDS}.")
    if options.four_bit and not options.backbone:
        raise MotionCtrlError("--four-bit loads a pretrained model; name one with --backbone.")
    settings = {
        name: getattr(options, name)
        for name in ("seed", "compile", "rows", "variations", "rounds", "backbone", "four_bit")
    }
    for stage in [options.stage] if options.stage else MODEL_STAGES:
        run = Run(options.output, options.minutes or MINUTES[stage], pick_device(options.device), **settings)
        train_stage(stage, options.corpus, run)


def evaluate(options: argparse.Namespace) -> None:
    """Measure the model beside real motion and a library search, and write an HTML report."""
    offered = SUITES_OF_PROMPTS[options.prompts]
    if unknown := set(options.suites) - set(offered):
        raise MotionCtrlError(f"Unknown suite {unknown.pop()!r}; choose from {', '.join(offered)}.")
    check_writable(options.output, options.force)
    from motionctrl.data.corpus import read_corpus
    from motionctrl.evaluation.evaluator import Evaluator
    from motionctrl.evaluation.report import run_suites, write_report
    from motionctrl.evaluation.trials import Trials
    from motionctrl.training.loop import Run
    from motionctrl.training.pipeline import train_stage

    read_corpus(options.corpus, "val")
    engine, suites, takes = load_engine(options), options.suites or offered, max(1, options.takes)
    if "captions" in suites and not Evaluator.path_in(options.evaluator).exists():
        train_stage("evaluator", options.corpus, Run(options.evaluator, MINUTES["evaluator"], engine.device))
    trials = Trials(engine, options.prompts, options.corpus, options.evaluator, options.seed, takes)
    protocol = f"Weights: {options.weights or 'shipped'}; {options.prompts} prompts, {takes} takes, seed {options.seed}"
    write_report(run_suites(trials, suites), protocol, options.output, options.force)
    print(f"The report is in {options.output}.")


def bench(options: argparse.Namespace) -> None:
    """Time every task, through Python and through the socket."""
    if not all(1 <= seconds <= LONGEST_BENCH for seconds in options.seconds):
        raise MotionCtrlError(f"--seconds must each be between 1 and {LONGEST_BENCH}.")
    from motionctrl.evaluation.bench import run_benchmarks

    run_benchmarks(options.weights, options.device, options.seconds)
