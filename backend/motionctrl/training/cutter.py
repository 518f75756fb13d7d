"""Training the cutter. It needs no corpus."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

import torch
from torch.nn import functional

from motionctrl.data.marking import Marking, Span, unmarked, written
from motionctrl.model.cutter import Cutter, CutterSettings, Tag
from motionctrl.model.text import TextEncoder
from motionctrl.training.loop import Run, Stage

PROMPTS_A_MINUTE = 9000  # of the run's time; each is read by the text encoder beforehand
MOST_PROMPTS = 200_000
BATCH_PIECES = 1400
HIDDEN_SHARE = 0.06  # of the pieces, so that the written lines are not learnt by heart
OPENING_TAGS = {"[": Tag.NEXT, "<": Tag.EARLIER, "{": Tag.MEANWHILE}
UNTAGGED = -100


class TaggedPrompts:
    """Word vectors and tags, stacked by length so that nothing is padded."""

    def __init__(self, lines: Iterable[str], encoder: TextEncoder) -> None:
        texts, spans = zip(*map(unmarked, dict.fromkeys(lines)), strict=True)
        by_length = defaultdict(list)
        for words, text, own in zip(encoder.words_of(list(texts), shallow=True), texts, spans, strict=True):
            by_length[len(words)].append((words, _tags(encoder.offsets(text), own)))
        self.stacks = [tuple(map(torch.stack, zip(*group, strict=True))) for group in by_length.values()]
        self.sizes = torch.tensor([float(tags.numel()) for _, tags in self.stacks])

    def draw(self, pieces: int) -> tuple[torch.Tensor, torch.Tensor]:
        words, tags = self.stacks[int(torch.multinomial(self.sizes, 1))]
        rows = torch.randint(len(tags), (1 + pieces // tags.shape[1],))
        return words[rows], tags[rows]


class CutterStage(Stage):
    learning_rate = 3e-3
    weight_decay = 0.15

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run, encoder = run, TextEncoder(run.device)
        self.model: Cutter = Cutter(CutterSettings())
        count = min(round(PROMPTS_A_MINUTE * run.minutes) + 1, MOST_PROMPTS)
        self.train_prompts = TaggedPrompts(islice(Marking(run.seed), count), encoder)
        self.val_prompts = TaggedPrompts(written("val"), encoder)

    def losses(self, progress: float) -> dict[str, torch.Tensor]:
        drawn = [self.train_prompts.draw(BATCH_PIECES // 2) for _ in range(2)]
        batches = [
            self._scored(words * (torch.rand(*tags.shape, 1) > HIDDEN_SHARE), tags) for words, tags in drawn
        ]
        return {"tags": torch.stack([functional.cross_entropy(s.mT, tags) for s, tags in batches]).mean()}

    def validate(self) -> dict[str, float]:
        batches = [self._scored(*stack) for stack in self.val_prompts.stacks]
        right = [((scores.argmax(-1) == tags) | (tags == UNTAGGED)).all(1) for scores, tags in batches]
        return {"prompts wholly right": torch.cat(right).float().mean().item()}

    def _scored(self, words: torch.Tensor, tags: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.model(words.to(self.run.device).float()), tags.to(self.run.device)


def _tags(offsets: list[tuple[int, int]], spans: list[Span]) -> torch.Tensor:
    tags = [int(Tag.CONNECTIVE) if end else UNTAGGED for _, end in offsets]
    for first, last, mark in spans:
        inside = [index for index, (start, end) in enumerate(offsets) if end > first and start < last]
        for index in inside:
            tags[index] = OPENING_TAGS[mark] if index == inside[0] else Tag.INSIDE
    return torch.tensor(tags)
