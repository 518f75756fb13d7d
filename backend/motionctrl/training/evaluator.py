"""Training the evaluator, on real clips and human captions alone."""

from pathlib import Path

import torch
from torch.nn import functional

from motionctrl.data.corpus import captioned_clips
from motionctrl.evaluation.evaluator import Evaluator, EvaluatorSettings
from motionctrl.model import humo
from motionctrl.model.sides import swap_sides
from motionctrl.model.text import TextEncoder
from motionctrl.training.loop import Run, Stage

BATCH = 96
SHARPNESS = 10.0
CROP = 0.1  # of a clip, at most, from each end
MOST_WORDS = 32
SMALLEST_SCALE = 0.02  # so that columns that hardly move, such as rigid toes, stay quiet


class Pairs:
    """A split's captioned clips, then their mirror images with the sides swapped in the words."""

    def __init__(self, corpus: Path, split: str, encoder: TextEncoder) -> None:
        shown = captioned_clips(corpus, split)
        self.motions = [torch.from_numpy(humo.encode(item.clip)).half() for item in shown]
        self.motions += [humo.mirror(motion) for motion in self.motions]
        self.captions = [item.texts for item in shown] + [[*map(swap_sides, item.texts)] for item in shown]
        texts = list(dict.fromkeys(text for captions in self.captions for text in captions))
        self.words = dict(zip(texts, encoder.words_of(texts), strict=True))

    def draw(self) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        motions, texts = [], []
        for index in torch.randperm(len(self.motions))[:BATCH].tolist():
            motion, captions = self.motions[index], self.captions[index]
            early, late, choice = torch.rand(3).tolist()
            motions.append(motion[int(early * CROP * len(motion)) : round((1 - late * CROP) * len(motion))])
            texts.append(self.words[captions[int(choice * len(captions))]][:MOST_WORDS])
        return motions, texts


class EvaluatorStage(Stage):
    learning_rate = 2e-3
    weight_decay = 0.2
    step_seconds = 0.19  # so that figures do not depend on the speed of the machine that measured them

    def __init__(self, corpus: Path, run: Run) -> None:
        super().__init__()
        self.run = run
        self.model: Evaluator = Evaluator(EvaluatorSettings())
        encoder = TextEncoder(run.device)
        self.train_pairs, self.val_pairs = Pairs(corpus, "train", encoder), Pairs(corpus, "val", encoder)
        scale, mean = torch.std_mean(torch.cat([m[::5] for m in self.train_pairs.motions]).float(), dim=0)
        self.model.mean.copy_(mean.half())
        self.model.scale.copy_((scale + SMALLEST_SCALE).half())

    def losses(self, progress: float) -> dict[str, torch.Tensor]:
        return self._losses(self.train_pairs)

    def validation_losses(self) -> dict[str, torch.Tensor]:
        return self._losses(self.val_pairs)

    def _losses(self, pairs: Pairs) -> dict[str, torch.Tensor]:
        motions, texts = pairs.draw()
        with self.run.autocast():
            moved, said = self.model.embed_motions(motions), self.model.embed_texts(texts)
        scores, own = SHARPNESS * said @ moved.T, torch.arange(len(said), device=said.device)
        return {
            "match": (functional.cross_entropy(scores, own) + functional.cross_entropy(scores.T, own)) / 2
        }
