"""What every suite works with: the model, its rivals, the held-out prompts, and a fresh seed for each clip."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from motionctrl.core.clip import Clip
from motionctrl.core.requests import Generate, Request, Result
from motionctrl.data.corpus import read_corpus
from motionctrl.engine import MotionCtrl
from motionctrl.evaluation import quality
from motionctrl.evaluation.evaluator import Evaluator
from motionctrl.evaluation.findings import Table
from motionctrl.evaluation.library import Library
from motionctrl.evaluation.prompts import read_prompts

COPIED = 0.03  # m from a training clip


class Trials:
    def __init__(
        self, engine: MotionCtrl, prompt_set: str, corpus: Path, evaluator_folder: Path, seed: int, takes: int
    ) -> None:
        self.engine, self.corpus, self.evaluator_folder = engine, corpus, evaluator_folder
        self.seed, self.takes = seed, takes
        self.prompts = read_prompts(prompt_set)
        self.restart_seeds()

    def restart_seeds(self) -> None:
        """So that a suite's figures do not depend on which suites ran before it."""
        self.seeds = itertools.count(10_000 * self.seed)

    @cached_property
    def library(self) -> Library:
        return Library(self.corpus, self.engine.networks.text)

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator.load(self.evaluator_folder)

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
        return [take.read() for take in read_corpus(self.corpus, "val")]

    def physique(self, ways: Mapping[str, Sequence[Clip]]) -> Table:
        """How clean each way's clips are, and how new."""
        columns = {}
        for way, clips in ways.items():
            distances = self.library.distances(clips)
            columns[way] = quality.summary(clips) | {
                "from the nearest training clip, median (cm)": 100 * float(np.median(distances)),
                f"within {100 * COPIED:.0f} cm of one (%)": 100 * float(np.mean(distances < COPIED)),
            }
        return Table("Physical quality and novelty", columns)
