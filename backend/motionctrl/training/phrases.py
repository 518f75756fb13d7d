"""Building the index of known phrases, once the planner is trained."""

import torch
from torch.nn.functional import normalize

from motionctrl.data.actions import actions
from motionctrl.data.packing import TrainingSet
from motionctrl.model.phrases import Phrases, PhraseSettings
from motionctrl.model.planner import Planner
from motionctrl.model.sides import right_first
from motionctrl.model.text import TextEncoder

CENTRES = 2100
WORDINGS, COMPOUND_WORDINGS = 40, 200  # of an action: averaged, and searched for an "and"


@torch.no_grad()
def index_phrases(data: TrainingSet, planner: Planner) -> Phrases:
    encoder, keys = TextEncoder(data.sentences.device), data.action_keys

    def meanings_of(texts: list[str]) -> torch.Tensor:
        return planner.meaning(planner.read_prompt(*encoder(list(map(right_first, texts)))))

    meanings = normalize(
        torch.stack([meanings_of(actions()[key].wordings(WORDINGS)).mean(0) for key in keys])
    )
    compounds = set()
    for key in keys:
        pairs = [text.split(" and ") for text in actions()[key].wordings(COMPOUND_WORDINGS)]
        if halves := [half for pair in pairs if len(pair) == 2 for half in pair]:
            nearest = (meanings_of(halves) @ meanings.T).argmax(1).view(-1, 2).tolist()
            compounds |= {(keys[first], keys[second], key) for first, second in nearest}
    centres = _centres(normalize(data.sentences.float()))
    phrases = Phrases(PhraseSettings(keys, len(centres), sorted(map(list, compounds))))
    phrases.centres.copy_(centres)
    phrases.meanings.copy_(meanings)
    return phrases


def _centres(vectors: torch.Tensor) -> torch.Tensor:
    """Spherical k-means."""
    centres = vectors[torch.randperm(len(vectors), generator=torch.Generator().manual_seed(0))[:CENTRES]]
    for _ in range(6):
        nearest = (vectors @ centres.T).argmax(1)
        centres = normalize((1e-3 * centres).index_add(0, nearest, vectors))
    return centres
