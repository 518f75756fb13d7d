"""The suite that scores motion for `val`'s human captions with the evaluator."""

import numpy as np
import torch

from motionctrl.core.clip import Clip
from motionctrl.core.requests import Describe, Reconstruct
from motionctrl.data.corpus import CaptionedClip, captioned_clips
from motionctrl.evaluation import metrics
from motionctrl.evaluation.findings import MODEL, NEAREST, REAL, RECONSTRUCTED, Case, Figures, Findings, Table
from motionctrl.evaluation.trials import Trials
from motionctrl.model import humo

RANKS = (1, 2, 3)


def captions(trials: Trials) -> Findings:
    """Each captioned span counts once for each of its first `takes` captions. The model is told its length."""
    pairs = [
        (item, text) for item in captioned_clips(trials.corpus, "val") for text in item.texts[: trials.takes]
    ]
    texts, takes = [text for _, text in pairs], np.array([item.take for item, _ in pairs])
    ways = {
        MODEL: [trials.clip(text, seconds=item.clip.seconds) for item, text in pairs],
        NEAREST: trials.library.search(texts),
        RECONSTRUCTED: [trials.clip_of(Reconstruct(item.clip)) for item, _ in pairs],
        REAL: [item.clip for item, _ in pairs],
    }
    said, moved = (
        _embed_texts(trials, texts),
        {way: _embed_clips(trials, clips) for way, clips in ways.items()},
    )
    nearer = {way: metrics.nearer_shares(motions, said, takes) for way, motions in moved.items()}

    def figures(way: str) -> Figures:
        own, real = moved[way], moved[REAL]
        measures = {
            "FID": lambda rows: metrics.frechet_distance(own[rows], real[rows]),
            "MM-Dist": lambda rows: np.linalg.norm(own[rows] - said[rows], axis=1).mean(),
            "Diversity": lambda rows: metrics.diversity(own[rows]),
        }
        return {
            **_precisions(nearer[way], takes),
            **{n: metrics.with_interval(m, takes) for n, m in measures.items()},
        }

    def lead_over(way: str) -> str:
        return metrics.with_interval(
            lambda rows: (
                metrics.r_precision(nearer[MODEL][rows], 3) - metrics.r_precision(nearer[way][rows], 3)
            ),
            takes,
        )

    scores = {
        way: {**figures(way), "The model's lead in R@3": lead_over(way) * (way != MODEL)} for way in ways
    }
    cases = [
        Case(
            text,
            f"{share:.0%} of other captions fit the model's clip better",
            -share,
            dict(zip(ways, clips, strict=True)),
        )
        for text, share, *clips in zip(texts, nearer[MODEL], *ways.values(), strict=True)
    ]
    descriptions = {
        MODEL: _embed_texts(trials, [_description(trials, item) for item, _ in pairs]),
        "human captions": said,
    }
    named = {
        who: _precisions(metrics.nearer_shares(moved[REAL], words, takes), takes)
        for who, words in descriptions.items()
    }
    tables = [
        Table(f"Text to motion, {len(pairs)} captions", scores),
        trials.physique(ways),
        Table("Motion to text", named),
    ]
    return Findings(tables, cases)


def _precisions(nearer: np.ndarray, takes: np.ndarray) -> Figures:
    def precision(rank: int) -> str:
        return metrics.with_interval(lambda rows: metrics.r_precision(nearer[rows], rank), takes)

    return {f"R@{rank}": precision(rank) for rank in RANKS}


def _description(trials: Trials, item: CaptionedClip) -> str:
    description = trials.engine.run(Describe(item.clip)).description
    assert description is not None
    return f"a person {description.whole_body}"


@torch.no_grad()
def _embed_texts(trials: Trials, texts: list[str]) -> np.ndarray:
    return trials.evaluator.embed_texts(trials.engine.networks.text.words_of(texts)).double().numpy()


@torch.no_grad()
def _embed_clips(trials: Trials, clips: list[Clip]) -> np.ndarray:
    return (
        trials.evaluator.embed_motions([torch.from_numpy(humo.encode(clip)) for clip in clips])
        .double()
        .numpy()
    )
