"""The training loop that every stage shares: it stops by the clock and resumes after a kill."""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn
from tqdm import tqdm

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import replacing
from motionctrl.model.device import autocast
from motionctrl.model.stored import SHIPPED_WEIGHTS, StoredModel
from motionctrl.training.curves import plot_curves
from motionctrl.training.stepping import Stepper

WARMUP_STEPS = 60
DECAY_SHARE = 0.6  # of the run, over which the learning rate falls to nothing
CHECKPOINT_SECONDS = 90


@dataclass(frozen=True)
class Run:
    """`minutes` is a stage's whole budget, counted across restarts."""

    folder: Path
    minutes: float
    device: torch.device
    seed: int = 0
    compile: bool = False
    rows: int = 88  # the size of each process's batch
    variations: int = 0
    rounds: int = 1
    backbone: str | None = None
    four_bit: bool = False

    def __post_init__(self) -> None:
        if self.folder.resolve() == SHIPPED_WEIGHTS.resolve():
            raise MotionCtrlError("That folder holds the shipped model; copy it, and train in the copy.")

    @property
    def accelerator(self) -> Accelerator:
        """This process's place among those that a launcher started."""
        return Accelerator(cpu=self.device.type == "cpu")

    def autocast(self) -> torch.autocast:
        return autocast(self.device)

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return torch.compile(function, dynamic=False) if self.compile else function


class Stage(nn.Module):
    """One network's training. Its parameters and buffers are what a checkpoint holds."""

    model: StoredModel
    learning_rate: float
    weight_decay: float
    replays = False  # whether its steps are all alike and never wait for the device, as a CUDA graph needs
    step_seconds: float | None = None  # what a step counts as, where every machine must take as many

    def losses(self, progress: float) -> dict[str, torch.Tensor]:
        """The named losses of one random batch; `progress` runs from 0 to 1."""
        raise NotImplementedError

    def forward(self, progress: float) -> dict[str, torch.Tensor]:
        return self.losses(progress)

    def validation_losses(self) -> dict[str, torch.Tensor]:
        raise NotImplementedError

    def validate(self) -> dict[str, float]:
        """Scores on the same batch of `val` every time."""
        with torch.random.fork_rng():
            torch.manual_seed(0)
            return {name: loss.item() for name, loss in self.validation_losses().items()}

    def start_from(self, folder: Path) -> None:
        """Go on from weights that have no checkpoint."""
        trained = type(self.model).load(folder)
        self.check_settings(trained.settings)
        self.model.load_state_dict(trained.state_dict())

    def check_settings(self, stored: Any) -> None:
        if other := self.model.settings_unlike(stored):
            raise MotionCtrlError(
                f"The {self.model.name} weights in the run's folder have other settings ({', '.join(other)}); "
                "move them away."
            )


def train(stage: Stage, run: Run) -> None:
    """Train until the run's time is spent, keeping weights, a checkpoint and curves in its folder."""
    checkpoint, accelerator = run.folder / f"{stage.model.name}.checkpoint", run.accelerator
    if stage.model.path_in(run.folder).exists():
        if checkpoint.exists():
            stage.check_settings(stage.model.settings_in(run.folder))
        else:
            stage.start_from(run.folder)
    stage.to(run.device)
    stepper = Stepper(
        accelerator.prepare_model(stage),  # it averages the processes' gradients
        stage.weight_decay,
        run.device,
        replays=stage.replays and run.device.type == "cuda" and accelerator.num_processes == 1,
    )
    history = _resume(checkpoint, stage, stepper.optimizers) if checkpoint.exists() else []
    step, seconds = (int(history[-1]["step"]), history[-1]["seconds"]) if history else (0, 0.0)
    torch.manual_seed((run.seed + step) * accelerator.num_processes + accelerator.process_index)
    budget = run.minutes * 60
    with tqdm(
        desc=stage.model.name,
        total=budget,
        initial=min(seconds, budget),
        bar_format="{l_bar}{bar}| {n:.0f}/{total:.0f} s{postfix}",
        mininterval=2,
        disable=not accelerator.is_main_process,
    ) as bar:
        while seconds < budget:
            pause = min(budget, seconds + CHECKPOINT_SECONDS)
            recent = defaultdict(list)
            stage.train()
            while seconds < pause:
                began, step, progress = time.monotonic(), step + 1, seconds / budget
                rate = stage.learning_rate * min(step / WARMUP_STEPS, 1, (1 - progress) / DECAY_SHARE)
                for name, value in stepper.step(rate, progress).items():
                    recent[name].append(value)
                # All processes keep one clock, so that they take the same steps at the same rates.
                took = torch.tensor(time.monotonic() - began, device=run.device)
                seconds += stage.step_seconds or accelerator.reduce(took, "mean").item()
                bar.update(min(seconds, budget) - bar.n)
            if accelerator.is_main_process:
                with torch.no_grad():
                    scores = {f"val {name}": value for name, value in stage.eval().validate().items()}
                means = {name: sum(values) / len(values) for name, values in recent.items()}
                history.append({"step": step, "seconds": seconds, **means, **scores})
                bar.set_postfix({"step": step, **scores})
                _save(checkpoint, stage, stepper.optimizers, history)
                stage.model.save(run.folder)
                plot_curves(history, run.folder / f"{stage.model.name}.png")
            accelerator.wait_for_everyone()


def _save(path: Path, stage: Stage, optimizers: list[torch.optim.Optimizer], history: list[dict]) -> None:
    tensors = {f"stage/{key}": value for key, value in stage.state_dict().items()}
    for number, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{key}": value for key, value in state.items()}
    with replacing(path) as scratch:
        save_file(
            {k: v.cpu().contiguous() for k, v in tensors.items()}, scratch, {"history": json.dumps(history)}
        )


def _resume(path: Path, stage: Stage, optimizers: list[torch.optim.Optimizer]) -> list[dict]:
    groups: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
    for key, value in load_file(path).items():
        owner, _, name = key.partition("/")
        groups[owner][name] = value
    stage.load_state_dict(groups["stage"])
    for number, optimizer in enumerate(optimizers):
        states: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for key, value in groups[str(number)].items():
            index, _, name = key.partition("/")
            states[int(index)][name] = value
        optimizer.load_state_dict({**optimizer.state_dict(), "state": states})
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["history"])
