"""An index of the captions that the planner was trained on: what the model knows, and by what name."""

from dataclasses import dataclass

import torch
from torch.nn.functional import normalize

from motionctrl.model.stored import StoredModel
from motionctrl.model.text import TEXT_WIDTH


@dataclass(frozen=True)
class PhraseSettings:
    actions: tuple[str, ...]  # the catalogue's key for each of the first vectors
    others: int  # vectors after those, for the corpus's own captions


@dataclass(frozen=True)
class Familiarity:
    overall: float  # cosine to the nearest phrase of any kind
    action: str  # the nearest action
    to_action: float


class Phrases(StoredModel):
    """Cluster centres of sentence vectors."""

    name = "phrases"
    settings_type = PhraseSettings
    vectors: torch.Tensor

    def __init__(self, settings: PhraseSettings) -> None:
        super().__init__(settings)
        self.register_buffer("vectors", torch.zeros(len(settings.actions) + settings.others, TEXT_WIDTH))

    def familiarity(self, sentence: torch.Tensor) -> Familiarity:
        cosines = self._cosines(sentence)
        best = cosines[: len(self.settings.actions)].max(0)
        return Familiarity(cosines.max().item(), self.settings.actions[int(best.indices)], best.values.item())

    def nearest_actions(self, sentence: torch.Tensor) -> list[str]:
        order = self._cosines(sentence)[: len(self.settings.actions)].argsort(descending=True)
        return list(dict.fromkeys(self.settings.actions[index] for index in order.tolist()))

    def _cosines(self, sentence: torch.Tensor) -> torch.Tensor:
        return self.vectors @ normalize(sentence, dim=-1)
