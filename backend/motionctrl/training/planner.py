"""Training the planner."""

import torch
from torch.nn import functional

from motionctrl.data.packing import TrainingSet
from motionctrl.model import plan
from motionctrl.model.planner import Planner, PlannerSettings, pin
from motionctrl.training.loop import Run, Stage
from motionctrl.training.windows import WindowSampler

CAPTIONED_SHARE = 0.8
PROMPT_DROPOUT = 0.1
SENTENCE_NOISE, WORD_NOISE = 0.45, 0.12  # so that unseen wordings land near seen ones
STATE_NOISE = 0.3  # at most, so that a start does not give away the clip, and the prompt still decides
MATCHED = 2048  # windows a batch that the matcher tells apart
LENGTH_WEIGHT = 4.0
PLANS_A_ROW = 16


class PlannerStage(Stage):
    learning_rate = 3e-3
    weight_decay = 0.03
    replays = True

    def __init__(self, train: TrainingSet, val: TrainingSet, run: Run) -> None:
        super().__init__()
        self.run, self.batch = run, PLANS_A_ROW * run.rows
        self.model: Planner = Planner(PlannerSettings())
        self.train_windows, self.val_windows = WindowSampler(train, with_altered=False), WindowSampler(val)
        mean = mean_plan(self.train_windows).cpu()
        self.model.mean.copy_(mean)
        self.model.state_mean[3 : plan.POSE_COUNT] = plan.rows_of(mean)[0, 3 : plan.POSE_COUNT]

    def losses(self, progress: float) -> dict[str, torch.Tensor]:
        return self._losses(self.train_windows, noise=1.0)

    def validation_losses(self) -> dict[str, torch.Tensor]:
        return self._losses(self.val_windows, noise=0.0)

    def _losses(self, sampler: WindowSampler, noise: float) -> dict[str, torch.Tensor]:
        data, model = sampler.data, self.model
        # The prompted windows come first, so that every batch has the same shapes.
        captioned = torch.arange(self.batch, device=sampler.device) < CAPTIONED_SHARE * self.batch
        windows = sampler.draw(self.batch, captioned)
        plans, free = sampler.plans(windows), ~windows.captioned
        prompted = slice(round(self.batch * CAPTIONED_SHARE * (1 - PROMPT_DROPOUT)))
        needs_start = data.needs_start[windows.examples] & windows.captioned

        def sometimes(with_caption: float, without: float) -> torch.Tensor:
            return torch.where(
                free, sampler.chance(self.batch, without), sampler.chance(self.batch, with_caption)
            )

        has_end = sometimes(0.1, 0.6)
        has_start = needs_start | sometimes(0.25, 0.8) | (has_end & sampler.chance(self.batch, 0.85))
        before, after = sampler.ends(windows)
        start = sampler.states(before, windows, has_start)
        blur = noise * STATE_NOISE * torch.rand_like(start[:, :1]) * windows.captioned[:, None]
        start[:, :-2] += blur * torch.randn_like(start[:, :-2]) * (start[:, :-2] != 0)
        pins = [
            start,
            sampler.states(after, windows, has_end),
            pin(plans[:, -1:], has_end | sometimes(0.35, 0.8)),
            pin(plan.gait_of(plans), sometimes(0.12, 0.1)),
            pin(
                plan.travel_between(data.places[before], data.places[after]),
                (has_end & sampler.chance(self.batch, 0.85)) | sometimes(0.04, 0.04),
            ),
        ]

        words, mask = sampler.words(windows.texts[prompted])
        sentence = data.sentences[windows.texts[prompted]].float()
        strength = noise * torch.rand(len(sentence), 1, device=sentence.device) * 2
        sentence = sentence + SENTENCE_NOISE * strength * torch.randn_like(sentence)
        words = words + WORD_NOISE * strength[..., None] * torch.randn_like(sentence)[:, None]
        time = (torch.randn(self.batch, device=plans.device) * 1.2 - 1.0).sigmoid() * ~sampler.chance(
            self.batch, 0.06
        )
        clean = plans - model.mean
        with self.run.autocast():
            read = model.read_prompt(words, mask, sentence).float()
            prompts = functional.pad(read, (0, 0, 0, self.batch - len(read)))
            guess = model(
                torch.lerp(torch.randn_like(clean), clean, time[:, None]), time, prompts, torch.cat(pins, 1)
            )
            rough = plans[prompted][:MATCHED]
            scores = model.match(read[:MATCHED], rough + 0.2 * noise * torch.randn_like(rough))

        error = (guess - clean).square()
        error = (error.sum(1) + (LENGTH_WEIGHT - 1) * error[:, -1]) / plan.PLAN_WIDTH
        # Windows of one action, or of one example, all match each other's texts.
        examples = windows.examples[prompted][:MATCHED]
        groups = data.text_ranges[examples, 0]
        matches = functional.normalize((groups == groups[:, None]).float(), p=1)
        return {
            "flow": 4 * (error / (1 - time).clamp(min=0.3) ** 2).mean(),
            "match": 0.05
            * (functional.cross_entropy(scores, matches) + functional.cross_entropy(scores.T, matches)),
        }


def mean_plan(sampler: WindowSampler) -> torch.Tensor:
    """The same for both sides, and exact in half precision, as it is stored."""
    mean = sampler.plans(sampler.draw(4096, CAPTIONED_SHARE)).mean(0)
    return ((mean + plan.mirror_plans(mean)) / 2).half().float()
