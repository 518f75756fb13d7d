"""An index of the captions that the planner was trained on: what the model knows, and by what name."""

from dataclasses import dataclass

import torch
from torch.nn.functional import normalize

from motionctrl.model.planner import MEANING_WIDTH
from motionctrl.model.stored import StoredModel
from motionctrl.model.text import TEXT_WIDTH

SURE_OF_ACTION = 0.8  # a `to_action` from which a prompt is taken to ask for that action
LIKE_AN_ACTION = 0.66  # and one from which it asks for something of the kind, however new its words


@dataclass(frozen=True)
class PhraseSettings:
    actions: list[str]  # the catalogue's keys
    centres: int
    words: list[str]  # of the captions, the commonest first
    missing: int  # wordings of actions that no clip shows


@dataclass(frozen=True)
class Familiarity:
    wording: float  # cosine of the sentence vector to the nearest captions of any kind
    action: str  # the catalogue's nearest action, by the planner's own reading
    to_action: float  # the cosine to that
    to_missing: float  # as `wording`, to the actions that no clip shows


class Phrases(StoredModel):
    name = "phrases"
    settings_type = PhraseSettings
    eight_bit = ("",)
    centres: torch.Tensor
    meanings: torch.Tensor
    missing: torch.Tensor

    def __init__(self, settings: PhraseSettings) -> None:
        super().__init__(settings)
        self.register_buffer("centres", torch.zeros(settings.centres, TEXT_WIDTH))
        self.register_buffer("meanings", torch.zeros(len(settings.actions), MEANING_WIDTH))
        self.register_buffer("missing", torch.zeros(settings.missing, TEXT_WIDTH))

    def familiarity(self, sentence: torch.Tensor, meaning: torch.Tensor) -> Familiarity:
        unit = normalize(sentence, dim=-1)
        wording, to_missing = ((vectors @ unit).max().item() for vectors in (self.centres, self.missing))
        best = (self.meanings @ meaning).max(0)
        return Familiarity(wording, self.settings.actions[int(best.indices)], best.values.item(), to_missing)

    def nearest_actions(self, meaning: torch.Tensor) -> list[str]:
        order = (self.meanings @ meaning).argsort(descending=True)
        return [self.settings.actions[index] for index in order.tolist()]
