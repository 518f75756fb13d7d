"""What every suite works with: the model, the held-out prompts, and a fresh seed for each clip."""

import itertools
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from motionctrl.core.clip import Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import Generate, Request, Result
from motionctrl.data.corpus import read_corpus
from motionctrl.engine import MotionCtrl

Figures = dict[str, Any]  # numbers, or text


class Trials:
    def __init__(
        self, engine: MotionCtrl, prompt_set: str, corpus: Path | None, seed: int, takes: int
    ) -> None:
        self.engine, self.corpus, self.takes = engine, corpus, takes
        self.prompts = tomllib.loads(
            files(__package__).joinpath(f"prompts_{prompt_set}.toml").read_text(encoding="utf-8")
        )
        self.seeds = itertools.count(10_000 * seed)

    def each(self, table: str) -> Iterator[tuple[str, str]]:
        """A table's (key, prompt) pairs, once for each take."""
        return (
            (key, prompt) for key, prompts in self.prompts[table].items() for prompt in prompts * self.takes
        )

    def generate(self, prompt: str, **options: Any) -> Result:
        return self.engine.run(Generate(prompt, seed=next(self.seeds), **options))

    def clip(self, prompt: str, **options: Any) -> Clip:
        return self.engine.generate(prompt, seed=next(self.seeds), **options)

    def clip_of(self, request: Request) -> Clip:
        clip = self.engine.run(request).clip
        assert clip is not None
        return clip

    def val_clips(self) -> list[Clip]:
        if self.corpus is None:
            raise MotionCtrlError("This suite measures on the corpus's val split; give --corpus.")
        return [take.read() for take in read_corpus(self.corpus, "val")]


def tally(name: str, outcomes: Iterable[tuple[str, object]]) -> Figures:
    """The share of (kind, passed) outcomes that passed, and the kinds that failed."""
    outcomes = list(outcomes)
    totals, failures = (
        Counter(kind for kind, _ in outcomes),
        Counter(kind for kind, passed in outcomes if not passed),
    )
    return {
        f"{name}, of {len(outcomes)} (%)": 100 * (1 - failures.total() / len(outcomes)),
        "failed": ", ".join(f"{kind} {count}/{totals[kind]}" for kind, count in failures.most_common())
        or "none",
    }
