"""Building the index of known phrases."""

import torch
from torch.nn.functional import normalize

from motionctrl.data.packing import TrainingSet
from motionctrl.model.phrases import Phrases, PhraseSettings

WORDINGS_PER_CENTRE = 16
OTHER_CENTRES = 600


def index_phrases(data: TrainingSet) -> Phrases:
    sentences = normalize(data.sentences.float(), dim=-1)
    is_other = torch.ones(len(sentences), dtype=torch.bool, device=sentences.device)
    keys, centres = [], []
    for number, key in enumerate(data.action_keys):
        first, count = data.text_ranges[data.actions == number][0].tolist()
        centres.append(_centres(sentences[first : first + count], max(1, count // WORDINGS_PER_CENTRE)))
        keys += [key] * len(centres[-1])
        is_other[first : first + count] = False
    centres.append(_centres(sentences[is_other], OTHER_CENTRES))
    phrases = Phrases(PhraseSettings(tuple(keys), len(centres[-1])))
    phrases.vectors.copy_(torch.cat(centres))
    return phrases


def _centres(vectors: torch.Tensor, count: int) -> torch.Tensor:
    """Spherical k-means."""
    centres = vectors[torch.randperm(len(vectors), generator=torch.Generator().manual_seed(0))[:count]]
    for _ in range(10 if len(centres) else 0):
        nearest = (vectors @ centres.T).argmax(1)
        centres = normalize((1e-3 * centres).index_add(0, nearest, vectors), dim=-1)
    return centres
