"""Fine-tuning a copy of the model on a user's clips, without forgetting.

On its own samples, each network is held to what it answered before: that needs no corpus, and drifts less than
training on those samples would.
"""

import copy
import shutil
import tempfile
import time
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
from motionctrl.model.cutter import Cutter
from motionctrl.model.phrases import Phrases
from motionctrl.model.prq import Tokenizer
from motionctrl.model.stored import StoredModel, write_card
from motionctrl.model.typos import WORD
from motionctrl.training.language import LanguageStage
from motionctrl.training.lessons import Lessons
from motionctrl.training.loop import Run, Stage
from motionctrl.training.planner import PlannerStage
from motionctrl.training.rehearsal import own_samples

PREPARING_SHARE, PLANNER_SHARE = 0.15, 0.45  # of the whole time, usually; and of the training's
KNOWN_PLANS, NEW_PLANS, KNOWN_ROWS, NEW_ROWS = 128, 32, 4, 3  # batch sizes
PLANNER_RATE, LANGUAGE_RATE, WARMUP_STEPS = 3e-4, 3e-4, 20
NEW_WEIGHT, MEMORY_WEIGHT = 0.3, 8.0
SAME_ACTION = 0.55  # cosine between a taught caption and a missing action's wording

Losses = dict[str, torch.Tensor]


class Teaching:
    """`known` runs the network on its own samples, where the outputs of `watched` modules must stay as they were."""

    def __init__(
        self, known: Stage, watched: list[nn.Module], new_losses: Callable[[], Losses], rate: float
    ) -> None:
        self.known, self.new_losses, self.rate = known, new_losses, rate
        self.other_weights = [parameter.detach().clone() for parameter in known.parameters()]
        self.outputs: list[torch.Tensor] = []
        for module in watched:
            module.register_forward_hook(lambda _module, _inputs, output: self.outputs.append(output.float()))

    def learn(self, seconds: float, on_progress: Callable[[float], None]) -> StoredModel:
        """With Adam: on a CPU, the trainer's Muon would take longer than these small batches do."""
        optimizer = torch.optim.Adam(self.known.parameters(), betas=(0.9, 0.98), fused=True)
        began, step = time.monotonic(), 0
        while (progress := (time.monotonic() - began) / seconds) < 1:
            on_progress(progress)
            step += 1
            optimizer.param_groups[0]["lr"] = self.rate * min(step / WARMUP_STEPS, 1 - progress)
            optimizer.zero_grad()
            new = torch.stack(list(self.new_losses().values())).sum()
            (NEW_WEIGHT * new + MEMORY_WEIGHT * self._drift()).backward()
            if not nn.utils.clip_grad_norm_(self.known.parameters(), 1.0).isfinite():
                raise MotionCtrlError("Teaching has diverged; try another --seed.")
            optimizer.step()
        return self.known.model

    def _drift(self) -> torch.Tensor:
        self.outputs.clear()
        with torch.random.fork_rng(), torch.no_grad():  # so that both draw the same batch
            self._swap_weights()
            self.known.losses(0)
            self._swap_weights()
        count = len(self.outputs)
        self.known.losses(0)
        return torch.stack(list(map(mse_loss, self.outputs[count:], self.outputs[:count], strict=True))).sum()

    def _swap_weights(self) -> None:
        """Between those that are being trained and those from before."""
        for number, parameter in enumerate(self.known.parameters()):
            parameter.data, self.other_weights[number] = self.other_weights[number], parameter.data


def teach_model(
    engine: MotionCtrl,
    lessons: Lessons,
    output: Path,
    minutes: float,
    seed: int = 0,
    threads: int = 1,
    on_progress: Callable[[float], None] = lambda share: None,
) -> None:
    """`minutes` covers all of it, unless preparing takes over half. `output` appears only once the model is whole."""
    if engine.networks.language.settings.pretrained:
        raise MotionCtrlError("A model with a pretrained backbone cannot be taught; use `motionctrl train`.")

    def within(start: float, end: float) -> Callable[[float], None]:
        return lambda share: on_progress(start + (end - start) * share)

    began, middle = time.monotonic(), PREPARING_SHARE + (1 - PREPARING_SHARE) * PLANNER_SHARE
    torch.set_num_threads(threads)
    torch.manual_seed(seed)
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=output.parent, prefix=".motionctrl-") as scratch:
            samples = own_samples(engine, seed, within(0, PREPARING_SHARE))
            known, new = (
                pack(each.sources, engine.device, each.examples).to(engine.device)
                for each in (samples, lessons)
            )
            run = Run(model := Path(scratch, "model"), minutes, engine.device, seed, rows=KNOWN_ROWS)
            planning = _planner_teaching(engine.weights, known, new, run)
            moving = _language_teaching(engine.weights, known, new, run)
            seconds = max(60 * minutes - (time.monotonic() - began), 30 * minutes)
            for network in (
                planning.learn(PLANNER_SHARE * seconds, within(PREPARING_SHARE, middle)),
                moving.learn((1 - PLANNER_SHARE) * seconds, within(middle, 1)),
                _with_phrases(engine.networks.phrases, new, lessons.texts()),
            ):
                network.save(model)
            for kept in (
                Tokenizer.path_in(engine.weights),
                Cutter.path_in(engine.weights),
                engine.weights / SCORES_FILE,
            ):
                if kept.exists():
                    shutil.copy(kept, model)
            write_card(model, list(dict.fromkeys([*engine.taught, *lessons.texts()])))
            model.rename(output)
    except OSError as error:
        raise MotionCtrlError(f"Cannot write {output}: {error.strerror}.") from error


def _planner_teaching(weights: Path, known: TrainingSet, new: TrainingSet, run: Run) -> Teaching:
    old, fresh = PlannerStage(known, known, run), PlannerStage(new, new, run)
    old.start_from(weights)
    fresh.model, old.batch, fresh.batch = old.to(run.device).model, KNOWN_PLANS, NEW_PLANS
    watched: list[nn.Module] = [old.model.write, old.model.match_plan, old.model.match_prompt]
    # With one caption, the matcher would have nothing to tell apart.
    return Teaching(old, watched, lambda: {"flow": fresh.losses(0)["flow"]}, PLANNER_RATE)


def _language_teaching(weights: Path, known: TrainingSet, new: TrainingSet, run: Run) -> Teaching:
    stage = LanguageStage(
        known, replace(new, action_keys=known.action_keys), Tokenizer.load(weights).to(run.device), run
    )
    stage.start_from(weights)
    model, (sampler, latents, _) = stage.to(run.device).model, stage.sets[1]
    watched: list[nn.Module] = [model.head.moments, model.head.write, model.backbone]
    fresh = copy.copy(stage)  # the same network, in batches of another size
    fresh.run = replace(run, rows=NEW_ROWS)
    return Teaching(stage, watched, lambda: fresh.motion_losses(sampler, latents), LANGUAGE_RATE)


def _with_phrases(phrases: Phrases, new: TrainingSet, captions: list[str]) -> Phrases:
    """So that the new captions count as known and no longer missing, and their words as rightly spelt."""
    taught = normalize(new.sentences[new.text_ranges[:, 0].unique()].float())
    centres = torch.cat([phrases.centres, taught])
    missing = phrases.missing * ((phrases.missing @ taught.T).amax(1, keepdim=True) < SAME_ACTION)
    words = dict.fromkeys([*phrases.settings.words, *WORD.findall(" ".join(captions).lower())])
    grown = Phrases(replace(phrases.settings, centres=len(centres), words=list(words)))
    grown.load_state_dict(phrases.state_dict() | {"centres": centres, "missing": missing})
    return grown
