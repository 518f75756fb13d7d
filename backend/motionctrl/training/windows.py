"""Drawing windows of the training set, with everything that the networks may be told about them."""

from dataclasses import dataclass

import torch

from motionctrl.data.packing import KEPT_WORDS, TrainingSet
from motionctrl.model import plan

JITTER = 3  # frames by which a captioned window's ends wander
FREE_LENGTHS = (6, 130)  # frames, of windows that have no caption


@dataclass
class Windows:
    starts: torch.Tensor
    lengths: torch.Tensor
    bounds: torch.Tensor  # (windows, 2) of their clips
    examples: torch.Tensor  # -1 for a window with no caption
    texts: torch.Tensor

    @property
    def captioned(self) -> torch.Tensor:
        return self.examples >= 0


class WindowSampler:
    def __init__(self, data: TrainingSet, with_altered: bool = True) -> None:
        self.data = data
        self.device = data.traits.device
        self.frame_count = len(data.features)
        weights = data.weights * (~data.altered | with_altered)
        self.example_odds = _cumulative(weights)
        self.named_odds = _cumulative(weights * (data.actions >= 0))
        self.clip_odds = _cumulative(data.clips[: data.real_clips].diff().flatten().float() ** 0.85)

    def chance(self, count: int, probability: float | torch.Tensor) -> torch.Tensor:
        return torch.rand(count, device=self.device) < probability

    def below(self, limits: torch.Tensor) -> torch.Tensor:
        return (torch.rand(limits.shape, device=self.device) * limits).long()

    def draw(self, count: int, captioned_share: float | torch.Tensor, named: bool = False) -> Windows:
        """Captioned examples by their weights, mixed with stretches of real motion from anywhere."""
        data = self.data
        examples = self._pick(self.named_odds if named else self.example_odds, count)
        bounds = data.bounds[examples]
        jitter = torch.randint(-JITTER, JITTER + 1, (count, 2), device=self.device)
        windows = (data.windows[examples] + jitter).clamp(bounds[:, :1], bounds[:, 1:])

        free_bounds = (
            data.clips[self._pick(self.clip_odds, count)]
            + self.frame_count * self.chance(count, 0.5)[:, None]
        )
        room = free_bounds.diff().flatten()
        shortest, longest = FREE_LENGTHS
        lengths = torch.minimum(
            shortest + (torch.rand(count, device=self.device) ** 1.8 * (longest - shortest)).long(), room
        )
        starts = free_bounds[:, 0] + self.below(room - lengths + 1)

        captioned = self.chance(count, captioned_share)
        first_text, text_count = data.text_ranges[examples].T
        return Windows(
            starts=torch.where(captioned, windows[:, 0], starts),
            lengths=torch.where(captioned, windows.diff().flatten(), lengths).clamp(max=plan.LONGEST_PLAN),
            bounds=torch.where(captioned[:, None], bounds, free_bounds),
            examples=torch.where(captioned, examples, -1),
            texts=first_text + self.below(text_count),
        )

    def flip(self, windows: Windows) -> torch.Tensor:
        """Mirror half of the windows, in place, and say which."""
        flipped = self.chance(len(windows.starts), 0.5)
        shift = flipped * torch.where(windows.starts < self.frame_count, self.frame_count, -self.frame_count)
        windows.starts, windows.bounds = windows.starts + shift, windows.bounds + shift[:, None]
        return flipped

    def plans(self, windows: Windows) -> torch.Tensor:
        return plan.measure_plans(self.data.traits, windows.starts, windows.lengths)

    def words(self, texts: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        first, count = self.data.word_ranges[texts].T
        index = torch.arange(KEPT_WORDS, device=self.device)
        mask = index < count[:, None]
        return self.data.words[first[:, None] + index * mask], mask

    def ends(self, windows: Windows) -> tuple[torch.Tensor, torch.Tensor]:
        """The frames just before and just after each window, as far as its clip has them."""
        low, high = windows.bounds.T
        return torch.maximum(windows.starts - 1, low), torch.minimum(
            windows.starts + windows.lengths, high - 1
        )

    def states(self, frames: torch.Tensor, windows: Windows, known: torch.Tensor) -> torch.Tensor:
        """The states at `frames`; a quarter show the pose alone, as a key pose does."""
        later = (frames == windows.bounds[:, 0]) & (frames + 1 < windows.bounds[:, 1])
        now = self.data.traits[frames].float()
        before = torch.where(
            later[:, None],
            2 * now - self.data.traits[frames + later],
            self.data.traits[(frames - 1).clamp(min=0)],
        )
        return plan.states(now, before, known, self.chance(len(frames), 0.75))

    def _pick(self, odds: torch.Tensor, count: int) -> torch.Tensor:
        return torch.searchsorted(odds, torch.rand(count, device=self.device)).clamp(max=len(odds) - 1)


def _cumulative(weights: torch.Tensor) -> torch.Tensor:
    totals = weights.cpu().double().cumsum(0)
    return (totals / totals[-1]).to(weights)
