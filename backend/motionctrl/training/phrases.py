"""Building the index of known phrases, once the planner is trained."""

from collections import Counter

import torch
from torch.nn.functional import normalize

from motionctrl.data.actions import actions
from motionctrl.data.packing import TrainingSet
from motionctrl.model.phrases import Phrases, PhraseSettings
from motionctrl.model.planner import Planner
from motionctrl.model.sides import right_first
from motionctrl.model.text import TextEncoder
from motionctrl.model.typos import WORD

CENTRES = 2100
WORDINGS, SPELT_WORDINGS = 40, 300  # of an action: averaged, and searched for words


@torch.no_grad()
def index_phrases(data: TrainingSet, planner: Planner) -> Phrases:
    encoder, keys = TextEncoder(data.sentences.device), data.action_keys

    def meanings_of(texts: list[str]) -> torch.Tensor:
        return planner.meaning(planner.read_prompt(*encoder(list(map(right_first, texts)))))

    meanings = normalize(
        torch.stack([meanings_of(actions()[key].wordings(WORDINGS)).mean(0) for key in keys])
    )
    wordings = " ".join(text for action in actions().values() for text in action.wordings(SPELT_WORDINGS))
    words = [
        word
        for word, _ in Counter(
            WORD.findall(f"{wordings} {wordings.replace('right', 'left')}".lower())
        ).most_common()
    ]
    centres = _centres(normalize(data.sentences.float()))
    phrases = Phrases(PhraseSettings(keys, len(centres), words))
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
