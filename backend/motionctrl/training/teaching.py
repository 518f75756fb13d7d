"""Fine-tuning a copy of the model on a user's clips, without forgetting.

On its own samples, each network is held to what it answered before: that needs no corpus, and drifts less than
training on those samples would.
"""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn
from torch.nn.functional import mse_loss, normalize

from motionctrl.core.errors import MotionCtrlError
from motionctrl.data.packing import TrainingSet, pack
from motionctrl.directing.naming import SCORES_FILE
from motionctrl.engine import MotionCtrl
from motionctrl.model.phrases import Phrases
from motionctrl.model.prq import Tokenizer
from motionctrl.model.stored import write_card
from motionctrl.training.language import LanguageStage
from motionctrl.training.lessons import Lessons, own_samples
from motionctrl.training.loop import Run, Stage, train
from motionctrl.training.planner import PlannerStage

SAMPLING_SHARE, PLANNER_SHARE = 0.25, 0.45  # of the whole time, and of the training's
KNOWN_PLANS, NEW_PLANS, KNOWN_ROWS = 256, 64, 12  # batch sizes
NEW_WEIGHT, MEMORY_WEIGHT = 0.3, 8.0

Losses = dict[str, torch.Tensor]


class Teaching(Stage):
    """`known` runs the network on its own samples, where the outputs of `watched` modules must stay as they were."""

    weight_decay = 0.0

    def __init__(
        self,
        known: Stage,
        watched: list[nn.Module],
        new_losses: Callable[[], Losses],
        learning_rate: float,
        on_progress: Callable[[float], None],
    ) -> None:
        super().__init__()
        self.model, self.learning_rate = known.model, learning_rate
        self.other_weights = [parameter.detach().clone() for parameter in self.parameters()]
        self.run_known, self.new_losses, self.on_progress = known.losses, new_losses, on_progress
        self.outputs: list[torch.Tensor] = []
        for module in watched:
            module.register_forward_hook(lambda _module, _inputs, output: self.outputs.append(output.float()))

    def losses(self, progress: float) -> Losses:
        self.on_progress(progress)
        self.outputs.clear()
        with torch.random.fork_rng(), torch.no_grad():  # so that both draw the same batch
            self._swap_weights()
            self.run_known(progress)
            self._swap_weights()
        count = len(self.outputs)
        self.run_known(progress)
        drift = torch.stack(list(map(mse_loss, self.outputs[count:], self.outputs[:count]))).sum()
        return {"drift": MEMORY_WEIGHT * drift} | {
            name: NEW_WEIGHT * loss for name, loss in self.new_losses().items()
        }

    def _swap_weights(self) -> None:
        """Between those that are being trained and those from before."""
        for number, parameter in enumerate(self.parameters()):
            parameter.data, self.other_weights[number] = self.other_weights[number], parameter.data

    def validation_losses(self) -> Losses:
        return self.new_losses()


def teach_model(
    engine: MotionCtrl,
    lessons: Lessons,
    output: Path,
    minutes: float,
    seed: int = 0,
    threads: int = 1,
    on_progress: Callable[[float], None] = lambda share: None,
) -> None:
    """`output` appears only once the model is whole."""
    if engine.networks.language.settings.pretrained:
        raise MotionCtrlError("A model with a pretrained backbone cannot be taught; use `motionctrl train`.")

    def within(start: float, end: float) -> Callable[[float], None]:
        return lambda share: on_progress(start + (end - start) * share)

    samples = own_samples(engine, seed, within(0, SAMPLING_SHARE))
    torch.set_num_threads(threads)
    known, new = (
        pack(each.sources, engine.device, each.examples).to(engine.device) for each in (samples, lessons)
    )
    middle = SAMPLING_SHARE + (1 - SAMPLING_SHARE) * PLANNER_SHARE
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=output.parent, prefix=".motionctrl-") as scratch:
            run = Run(Path(scratch, "run"), PLANNER_SHARE * minutes, engine.device, seed, rows=KNOWN_ROWS)
            planning = _planner_teaching(engine.weights, known, new, run, within(SAMPLING_SHARE, middle))
            train(planning, run)
            run = replace(run, minutes=minutes - run.minutes)
            moving = _language_teaching(engine.weights, known, new, run, within(middle, 1))
            train(moving, run)

            (model := Path(scratch, "model")).mkdir()
            for network in (planning.model, moving.model, _with_phrases(engine.networks.phrases, new)):
                network.save(model)
            for kept in (Tokenizer.path_in(engine.weights), engine.weights / SCORES_FILE):
                if kept.exists():
                    shutil.copy(kept, model)
            write_card(model, list(dict.fromkeys([*engine.taught, *lessons.texts()])))
            model.rename(output)
    except OSError as error:
        raise MotionCtrlError(f"Cannot write {output}: {error.strerror}.") from error


def _planner_teaching(
    weights: Path, known: TrainingSet, new: TrainingSet, run: Run, on_progress: Callable[[float], None]
) -> Teaching:
    old, fresh = PlannerStage(known, known, run), PlannerStage(new, new, run)
    old.start_from(weights)
    fresh.model, old.batch, fresh.batch = old.to(run.device).model, KNOWN_PLANS, NEW_PLANS
    watched: list[nn.Module] = [old.model.write, old.model.match_plan, old.model.match_prompt]
    # With one caption, the matcher would have nothing to tell apart.
    return Teaching(old, watched, lambda: {"flow": fresh.losses(0)["flow"]}, 1e-3, on_progress)


def _language_teaching(
    weights: Path, known: TrainingSet, new: TrainingSet, run: Run, on_progress: Callable[[float], None]
) -> Teaching:
    stage = LanguageStage(
        known, replace(new, action_keys=known.action_keys), Tokenizer.load(weights).to(run.device), run
    )
    stage.start_from(weights)
    model, (sampler, latents, _) = stage.to(run.device).model, stage.sets[1]
    watched: list[nn.Module] = [model.head.moments, model.head.write, model.backbone.get_submodule("norm")]
    return Teaching(stage, watched, lambda: stage.motion_losses(sampler, latents), 5e-4, on_progress)


def _with_phrases(phrases: Phrases, new: TrainingSet) -> Phrases:
    """So that the new captions count as known."""
    centres = torch.cat([phrases.centres, normalize(new.sentences[new.text_ranges[:, 0].unique()].float())])
    grown = Phrases(replace(phrases.settings, centres=len(centres)))
    grown.centres.copy_(centres)
    grown.meanings.copy_(phrases.meanings)
    return grown
