"""Building the index of known phrases, once the planner is trained."""

from collections import Counter

import torch
from torch.nn.functional import normalize

from motionctrl.data.actions import actions, missing_wordings
from motionctrl.data.packing import TrainingSet
from motionctrl.model.phrases import Phrases, PhraseSettings
from motionctrl.model.planner import Planner
from motionctrl.model.sides import right_first
from motionctrl.model.text import TextEncoder, sentence_vectors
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
    centres = _centres(normalize(data.sentences.float()))
    missing = normalize(sentence_vectors(*encoder(missing_wordings())))
    phrases = Phrases(PhraseSettings(keys, len(centres), _known_words(), len(missing)))
    phrases.centres.copy_(centres)
    phrases.meanings.copy_(meanings)
    phrases.missing.copy_(missing)
    return phrases


def _known_words() -> list[str]:
    """The commonest first. Captions name only the right side, and prompts the left as often."""
    text = " ".join(wording for action in actions().values() for wording in action.wordings(SPELT_WORDINGS))
    counts = Counter(WORD.findall(f"{text} {text.replace('right', 'left')}".lower()))
    return [word for word, _ in counts.most_common()]


def _centres(vectors: torch.Tensor) -> torch.Tensor:
    """Spherical k-means."""
    centres = vectors[torch.randperm(len(vectors), generator=torch.Generator().manual_seed(0))[:CENTRES]]
    for _ in range(6):
        nearest = (vectors @ centres.T).argmax(1)
        centres = normalize((1e-3 * centres).index_add(0, nearest, vectors))
    return centres
