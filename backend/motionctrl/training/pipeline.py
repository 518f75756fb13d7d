"""From a corpus to a folder of weights, stage by stage. Each stage takes up where it was left."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from motionctrl.data.packing import TrainingSet, pack_corpus
from motionctrl.model.prq import Tokenizer
from motionctrl.training.cutter import CutterStage
from motionctrl.training.evaluator import EvaluatorStage
from motionctrl.training.language import LanguageStage
from motionctrl.training.loop import Run, Stage, train
from motionctrl.training.phrases import index_phrases
from motionctrl.training.planner import PlannerStage
from motionctrl.training.tokenizer import TokenizerStage


def _tokenizer_stage(corpus: Path, run: Run) -> Stage:
    return TokenizerStage(*training_sets(corpus, run), run)


def _planner_stage(corpus: Path, run: Run) -> Stage:
    return PlannerStage(*training_sets(corpus, run), run)


def _language_stage(corpus: Path, run: Run) -> Stage:
    tokenizer = Tokenizer.load(run.folder).to(run.device)
    return LanguageStage(*training_sets(corpus, run), tokenizer, run)


def training_sets(corpus: Path, run: Run) -> tuple[TrainingSet, TrainingSet]:
    """Packed once into the run's folder."""

    def packed(split: str) -> TrainingSet:
        path = run.folder / f"{split}.set"
        with run.accelerator.main_process_first():
            if not path.exists():
                widening = (run.variations, run.rounds) if split == "train" else ()
                pack_corpus(corpus, split, run.device, *widening).save(path)
        return TrainingSet.load(path, run.device)

    return packed("train"), packed("val")


STAGES: dict[str, Callable[[Path, Run], Stage]] = {
    "tokenizer": _tokenizer_stage,
    "planner": _planner_stage,
    "language": _language_stage,
    "cutter": lambda _corpus, run: CutterStage(run),
    "evaluator": EvaluatorStage,
}


def train_stage(name: str, corpus: Path, run: Run) -> None:
    run = replace(run, device=run.accelerator.device)  # each process has a GPU of its own
    torch.manual_seed(run.seed)
    stage = STAGES[name](corpus, run)
    train(stage, run)
    if isinstance(stage, PlannerStage) and run.accelerator.is_main_process:
        index_phrases(stage.train_windows.data, stage.model).save(run.folder)
