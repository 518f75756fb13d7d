"""The Python API: every task, on one loaded model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from motionctrl.core import requests
from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.pinning import pinned
from motionctrl.core.placement import origin_of
from motionctrl.core.requests import Preview, Request, Result, Step
from motionctrl.directing import edits, naming, scenes
from motionctrl.directing.progress import Task
from motionctrl.directing.script import split_steps
from motionctrl.model import humo
from motionctrl.model.device import pick_device
from motionctrl.model.networks import Networks
from motionctrl.model.stored import SHIPPED_WEIGHTS, taught_in


class MotionCtrl:
    """Loads the shipped weights, or those in the folder `weights`, on the best device or the named one."""

    def __init__(self, weights: Path | str | None = None, device: str | None = None) -> None:
        self.weights = Path(weights or SHIPPED_WEIGHTS)
        self.taught = taught_in(self.weights)
        self.device = pick_device(device)
        self.networks = Networks(self.weights, self.device)

    def warm_up(self) -> None:
        """The first runs of the networks are slow. An action and the rest after it go through the usual ones."""
        self.generate("bows", seconds=7)

    def generate(self, prompt: str = "", **options: Any) -> Clip:
        """The clip for a prompt. `options` are the other fields of `Generate`."""
        clip = self.run(requests.Generate(prompt, **options)).clip
        assert clip is not None
        return clip

    def run(self, request: Request) -> Result:
        return next(update for update in self.stream(request) if isinstance(update, Result))

    @torch.inference_mode()
    def stream(self, request: Request) -> Iterator[Preview | Result]:
        """Previews as the model works, then the result. To cancel, stop iterating."""
        result = yield from self._task(request)
        yield result

    def _task(self, request: Request) -> Task:
        networks = self.networks
        match request:
            case requests.Generate():
                return (yield from scenes.generate(networks, request))
            case requests.Edit():
                return (yield from edits.edit(networks, request))
            case requests.Between():
                return (yield from edits.between(networks, request))
            case requests.Join():
                return (yield from edits.join(networks, request))
            case requests.Pin():
                return Result(pinned(request))
            case requests.Describe():
                return Result(description=naming.describe(networks, request.clip))
            case requests.Reconstruct():
                clip = request.clip.resampled(MODEL_FPS)
                features = networks.features(networks.codes(clip)[None])[0, : len(clip)]
                return Result(humo.decode(features, origin_of(clip)))
            case requests.Split():
                prompts = split_steps(networks, request.prompt)
                return Result(steps=tuple(map(Step, prompts)), notes=naming.notes_on(networks, prompts))
            case requests.ListActions():
                return Result(actions=naming.actions_done_well(networks, self.weights, request.search))
