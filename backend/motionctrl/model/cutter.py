"""The cutter: a small tagger that finds where a prompt's steps start and end, and how they are timed."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import torch
from torch import nn

from motionctrl.model.layers import ResidualBlock
from motionctrl.model.stored import StoredModel
from motionctrl.model.text import TEXT_WIDTH

DROPOUT = 0.25


class Tag(IntEnum):
    """Of a word piece. The last three open a phrase, and say when it happens beside the one before."""

    CONNECTIVE = 0
    INSIDE = 1
    NEXT = 2
    EARLIER = 3
    MEANWHILE = 4


@dataclass(frozen=True)
class Phrase:
    start: int
    end: int
    timing: Tag


@dataclass(frozen=True)
class CutterSettings:
    width: int = 160
    hidden: int = 96
    layers: int = 2


class Cutter(StoredModel):
    name = "cutter"
    settings_type = CutterSettings
    eight_bit = ("",)

    def __init__(self, settings: CutterSettings) -> None:
        super().__init__(settings)
        self.read = nn.Sequential(
            nn.Dropout(DROPOUT),
            nn.Linear(TEXT_WIDTH, settings.width),
            ResidualBlock(settings.width, settings.width, 1),
        )
        self.context = nn.GRU(
            settings.width,
            settings.hidden,
            settings.layers,
            batch_first=True,
            dropout=DROPOUT,
            bidirectional=True,
        )
        self.tag = nn.Linear(2 * settings.hidden, len(Tag))

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        """(prompts, pieces, tags) scores, for prompts of one length."""
        return self.tag(self.context(self.read(words))[0]).float()

    def phrases(self, words: torch.Tensor, offsets: list[tuple[int, int]], text: str) -> list[Phrase]:
        """From one prompt's (pieces, 384) vectors, and each piece's characters. The two end pieces have none."""
        scores = self(words[None])[0, 1:-1].log_softmax(-1).cpu().numpy()
        offsets = offsets[1:-1]
        mid_word = [start > 0 and text[start - 1 : start + 1].isalnum() for start, _ in offsets]
        found: list[Phrase] = []
        for (start, end), tag in zip(offsets, _likeliest(scores, mid_word), strict=True):
            if tag == Tag.INSIDE:
                found[-1] = Phrase(found[-1].start, end, found[-1].timing)
            elif tag != Tag.CONNECTIVE:
                found.append(Phrase(start, end, Tag(tag)))
        return found


def _likeliest(scores: np.ndarray, mid_word: list[bool]) -> list[int]:
    """By Viterbi, the best tags in which every phrase is opened, and no word is cut."""
    later, earlier = np.indices((len(Tag), len(Tag)))
    between_words = (later != Tag.INSIDE) | (earlier != Tag.CONNECTIVE)
    within_a_word = later == np.minimum(earlier, Tag.INSIDE)
    totals, choices = np.where(np.arange(len(Tag)) == Tag.CONNECTIVE, 0, -np.inf), []
    for score, is_mid_word in zip(scores, mid_word, strict=True):
        ways = np.where(within_a_word if is_mid_word else between_words, totals, -np.inf)
        choices.append(ways.argmax(1))
        totals = ways.max(1) + score
    tags = [int(totals.argmax())]
    for choice in choices[::-1]:
        tags.append(int(choice[tags[-1]]))
    return tags[-2::-1]
