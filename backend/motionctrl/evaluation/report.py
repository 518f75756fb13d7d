"""Running suites, and printing their figures."""

from collections.abc import Sequence
from pathlib import Path

from motionctrl.engine import MotionCtrl
from motionctrl.evaluation import fidelity, following
from motionctrl.evaluation.trials import Trials


def report(
    engine: MotionCtrl, suites: Sequence[str], prompt_set: str, corpus: Path | None, seed: int, takes: int
) -> None:
    for name in suites:
        suite = getattr(following, name, None) or getattr(fidelity, name)
        figures = suite(Trials(engine, prompt_set, corpus, seed, takes))
        print(name)
        for label, value in figures.items():
            print(f"  {label}: {value if isinstance(value, str) else f'{value:.1f}'}", flush=True)
