"""The train split as a motion library: the alternative to the model, and what the model might copy."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from motionctrl.core.clip import Clip
from motionctrl.core.likeness import efforts
from motionctrl.core.signals import smooth
from motionctrl.core.skeleton import joints
from motionctrl.data.corpus import read_corpus
from motionctrl.data.windows import LONGEST, SHORTEST, frames, trimmed
from motionctrl.model import humo
from motionctrl.model.text import TextEncoder, sentence_vectors

COMPARED = joints(
    "head", *(f"{s}_{j}" for s in ("left", "right") for j in ("elbow", "wrist", "knee", "ankle"))
)
SPAN, STRIDE = 31, 6  # frames that are compared with training clips, and between the poses taken from them


class Library:
    def __init__(self, corpus: Path, encoder: TextEncoder) -> None:
        self.encoder = encoder
        takes = read_corpus(corpus, "train")
        self.clips = [take.read() for take in takes]
        self.entries = [
            (caption.text, span)
            for take, clip in zip(takes, self.clips, strict=True)
            for caption in take.captions
            if (span := clip[caption.start : caption.end]).seconds >= SHORTEST
        ]

    def search(self, prompts: list[str]) -> list[Clip]:
        """For each prompt, the clip whose caption is nearest, from where its action starts."""
        found = []
        for index in (self._sentences(prompts) @ self._captions.T).argmax(1).tolist():
            clip = self.entries[index][1][:]
            start, end = trimmed(smooth(efforts(clip), 3), 0, len(clip))
            found.append(clip[min(start, len(clip) - frames(SHORTEST)) : end][: frames(LONGEST)])
        return found

    def distances(self, clips: Sequence[Clip]) -> np.ndarray:
        """Metres between joints, from each clip's liveliest span to the nearest one here, mirrored or not."""
        spans = []
        for clip in clips:
            start = int(np.convolve(efforts(clip), np.ones(SPAN), "valid").argmax()) * (len(clip) >= SPAN)
            liveliest = clip.sampled(start + np.arange(SPAN), clip.fps)
            spans += [_spans(liveliest), _spans(liveliest.mirrored())]
        wanted = torch.cat(spans)
        nearest = torch.stack([torch.cdist(wanted, part).amin(1) for part in self._spans.split(20_000)]).amin(
            0
        )
        return nearest.view(-1, 2).amin(1).numpy() / np.sqrt(wanted.shape[1] / 3)

    @cached_property
    def _captions(self) -> torch.Tensor:
        return self._sentences([text for text, _ in self.entries])

    @cached_property
    def _spans(self) -> torch.Tensor:
        return torch.cat([_spans(clip[:]) for clip in self.clips if len(clip) >= SPAN])

    def _sentences(self, texts: list[str]) -> torch.Tensor:
        return torch.stack([sentence_vectors(words.float()) for words in self.encoder.words_of(texts)])


def _spans(clip: Clip) -> torch.Tensor:
    """Every span's poses, with the spot on the floor and the heading taken out."""
    features = humo.encode(clip)
    points = features[:, humo.POSITIONS[np.subtract(COMPARED, 1)]]
    points[..., 1] += features[:, [humo.HEIGHT]]
    return torch.from_numpy(points).float().unfold(0, SPAN, 1)[..., ::STRIDE].flatten(1)
