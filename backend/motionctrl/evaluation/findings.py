"""What a suite hands to the report: tables of figures, and the clips behind them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from motionctrl.core.clip import Clip

MODEL, REAL, RECONSTRUCTED, NEAREST = "model", "real motion", "reconstruction", "nearest caption"
Z_95 = 1.96

Figures = Mapping[str, float | str]


@dataclass(frozen=True)
class Table:
    title: str
    columns: Mapping[str, Figures]  # a way of making motion, and its figure for each row
    folded: bool = False  # detail that only the HTML report shows

    def lines(self) -> list[list[str]]:
        """The heading, then the rows."""

        def shown(value: float | str) -> str:
            return value if isinstance(value, str) else f"{value:.1f}"

        labels = dict.fromkeys(label for figures in self.columns.values() for label in figures)
        rows = [
            [label, *(shown(figures.get(label, "")) for figures in self.columns.values())] for label in labels
        ]
        return [[self.title, *self.columns], *rows]


@dataclass(frozen=True)
class Case:
    text: str
    verdict: str
    score: float  # the lower, the worse
    clips: Mapping[str, Clip]


@dataclass(frozen=True)
class Findings:
    tables: list[Table]
    cases: list[Case] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    kind: str
    prompt: str
    clip: Clip
    passed: bool


def share(outcomes: Sequence[Outcome]) -> str:
    """With Wilson's 95% interval. Takes of one prompt tend to fail together, so it counts prompts, not clips."""
    rate = sum(outcome.passed for outcome in outcomes) / len(outcomes)
    slack = Z_95**2 / len({outcome.prompt for outcome in outcomes})
    reach = math.sqrt(slack * rate * (1 - rate) + slack**2 / 4)
    low, high = ((rate + slack / 2 + sign * reach) / (1 + slack) for sign in (-1, 1))
    return f"{rate:.1%} ({100 * abs(low):.0f} to {100 * high:.0f})"


def tally(title: str, outcomes: Mapping[str, Sequence[Outcome]]) -> Findings:
    """Each way's share of passes, overall and by kind. All ways answer the same prompts in the same order."""

    def by_kind(own: Sequence[Outcome]) -> dict[str, list[bool]]:
        kinds = defaultdict(list)
        for outcome in own:
            kinds[outcome.kind].append(outcome.passed)
        return dict(sorted(kinds.items(), key=lambda item: sum(item[1]) / len(item[1])))

    kinds = {way: by_kind(own) for way, own in outcomes.items()}
    counts = {
        way: {kind: f"{sum(row)}/{len(row)}" for kind, row in own.items()} for way, own in kinds.items()
    }
    overall = {way: {f"passed, of {len(own)}": share(own)} for way, own in outcomes.items()}
    cases = []
    for row in zip(*outcomes.values(), strict=True):
        own = dict(zip(outcomes, row, strict=True))
        verdict = "; ".join(f"{way} {'passed' if each.passed else 'failed'}" for way, each in own.items())
        clips = {way: each.clip for way, each in own.items()}
        cases.append(Case(own[MODEL].prompt, f"{own[MODEL].kind}: {verdict}", own[MODEL].passed, clips))
    return Findings([Table(title, overall), Table("By kind, worst first", counts, folded=True)], cases)
