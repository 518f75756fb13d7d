"""The loaded networks, and the two things that every task asks of them: reading prompts and clips."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from motionctrl.core.clip import Clip
from motionctrl.model import humo
from motionctrl.model.calling import Caller
from motionctrl.model.cutter import Cutter, Phrase
from motionctrl.model.device import has_fast_bfloat16
from motionctrl.model.language import LanguageModel
from motionctrl.model.phrases import Familiarity, Phrases
from motionctrl.model.planner import Planner
from motionctrl.model.prq import Tokenizer
from motionctrl.model.sides import first_side, right_first
from motionctrl.model.stored import SHIPPED_WEIGHTS
from motionctrl.model.text import MAX_TOKENS, TextEncoder, sentence_vectors
from motionctrl.model.typos import mended


@dataclass(frozen=True)
class Reading:
    """A prompt as the networks take it: worded for the right side, with the side that it really names."""

    side: str | None
    prompt: torch.Tensor  # the planner's view
    sentence: torch.Tensor
    meaning: torch.Tensor
    familiarity: Familiarity


class Networks:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self.device = device
        self.tokenizer = Tokenizer.load(folder).to(device)
        self.planner = Planner.load(folder).to(device)
        self.language = LanguageModel.load(folder).to(device)
        self.phrases = Phrases.load(folder).to(device)
        # It knows only English, so the shipped one suits any model.
        self.cutter = Cutter.load(folder if Cutter.path_in(folder).exists() else SHIPPED_WEIGHTS).to(device)
        for network in (self.tokenizer, self.planner, self.language, self.cutter):
            network.requires_grad_(False)
        self.call = Caller(device)
        if device.type == "cuda" and has_fast_bfloat16(device):
            for parameter in self.language.backbone.parameters():
                if parameter.dtype == torch.float32:
                    parameter.data = parameter.data.bfloat16()
        self.text = TextEncoder(device)
        if device.type == "cpu":
            self._run_as_graphs()
        self.read = lru_cache(maxsize=1024)(self._read)
        self.cut = lru_cache(maxsize=1024)(self._cut)
        self._known_words = {word: rank for rank, word in enumerate(self.phrases.settings.words)}
        self._english = self.text.tokenizer.get_vocab()

    def _run_as_graphs(self) -> None:
        """A graph fits only a network of the shipped sizes."""
        from motionctrl.model.graph import Graph  # a GPU has no use for ONNX Runtime

        for network, module, method in (
            (self.tokenizer, self.tokenizer, "nearest_codes"),
            (self.planner, self.planner, "forward"),
            (self.language, self.language.backbone, "recall"),
            (self.language, self.language.head, "sample"),
        ):
            if network.has_shipped_sizes():
                setattr(module, method, Graph(module, method))

    def _cut(self, passage: str) -> list[Phrase]:
        """What lies past the encoder's reach belongs to the last phrase."""
        offsets = self.text.offsets(passage)
        phrases = self.cutter.phrases(self.text([passage], shallow=True)[0][0], offsets, passage)
        if phrases and len(offsets) == MAX_TOKENS:
            phrases[-1] = replace(phrases[-1], end=len(passage))
        return phrases

    def _read(self, prompt: str) -> Reading:
        prompt = mended(prompt, self._known_words, self._english)
        words, mask = self.text([right_first(prompt)])
        sentence = sentence_vectors(words, mask)[0]
        read = self.planner.read_prompt(words, mask)[0]
        meaning = self.planner.meaning(read)
        return Reading(
            first_side(prompt), read, sentence, meaning, self.phrases.familiarity(sentence, meaning)
        )

    def sample_plans(
        self, noise: torch.Tensor, prompt: torch.Tensor, pins: torch.Tensor, guidance: float, steps: int
    ) -> torch.Tensor:
        rows = (noise, prompt.expand(len(noise), -1), pins.expand(len(noise), -1))
        return self.call(_sample_plans, rows, self.planner, guidance, steps)[0]

    def tensor(self, values: np.ndarray | torch.Tensor | list) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32).to(self.device)

    def noise(self, chance: np.random.Generator, *shape: int) -> torch.Tensor:
        """Drawn on the CPU, so that a seed means the same on every device."""
        return self.tensor(chance.standard_normal(shape))

    def codes(self, clip: Clip) -> torch.Tensor:
        """(steps, 5, layers)."""
        return self.tokenizer.tokenize(self.tensor(humo.encode(clip))[None])[0]

    def features(self, codes: torch.Tensor) -> np.ndarray:
        """(takes, frames, 263) from (takes, steps, 5, layers)."""
        return self.tokenizer.detokenize(codes).cpu().numpy()


def _sample_plans(
    noise: torch.Tensor,
    prompt: torch.Tensor,
    pins: torch.Tensor,
    planner: Planner,
    guidance: float,
    steps: int,
) -> tuple[torch.Tensor]:
    return (planner.sample(noise, prompt, pins, guidance, steps),)
