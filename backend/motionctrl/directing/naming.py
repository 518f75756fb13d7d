"""Words from the model: what a clip shows, what it does well, and what it does not know."""

import itertools
import json
from collections.abc import Iterable
from pathlib import Path

from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.requests import Description, KnownAction, has_words, tidy
from motionctrl.data.actions import actions
from motionctrl.data.describers import lower_body, pose_relations, upper_body
from motionctrl.directing.acting import even_lengths
from motionctrl.model.decoding import write_name
from motionctrl.model.networks import Networks
from motionctrl.model.phrases import LIKE_AN_ACTION
from motionctrl.model.plan import plan_of

# Cosines. A wording must be the nearer to the training captions, the less it is like a named action.
FAMILIAR, VERY_FAMILIAR = 0.5, 0.73
MISSING_MARGIN = 0.03  # by which it may be nearer to an action that no clip shows
SUGGESTIONS = 3
NAMED_FRAMES = 130  # a longer clip is described in stretches
SCORES_FILE = "action_scores.json"
DONE_WELL = 0.7


def name_of(networks: Networks, clip: Clip) -> str:
    """The model's name for the clip's opening."""
    clip = clip[: round(NAMED_FRAMES * clip.fps / MODEL_FPS)].resampled(MODEL_FPS)
    latents = networks.tokenizer.code_vectors(networks.codes(clip)).sum(-2)
    return write_name(networks.language, latents, plan_of(clip).to(networks.device), networks.call)


def describe(networks: Networks, clip: Clip, names: Iterable[str] | None = None) -> Description:
    """`names` stand for the model's own, stretch by stretch."""
    clip = clip.resampled(MODEL_FPS)
    edges = list(itertools.accumulate(even_lengths(len(clip), NAMED_FRAMES), initial=0))
    stretches = [clip[start:end] for start, end in itertools.pairwise(edges)]

    def in_order(phrases: Iterable[str]) -> str:
        return ", then ".join(phrase for phrase, _ in itertools.groupby(phrases))

    return Description(
        in_order(names or (name_of(networks, stretch) for stretch in stretches)),
        in_order(map(upper_body, stretches)),
        in_order(map(lower_body, stretches)),
        pose_relations(clip),
    )


def notes_on(networks: Networks, prompts: Iterable[str]) -> tuple[str, ...]:
    """A note for each prompt that lies outside what the model knows."""
    notes = []
    for prompt in dict.fromkeys(filter(has_words, map(tidy, prompts))):
        reading = networks.read(prompt)
        known = reading.familiarity
        needed = FAMILIAR if known.to_action > LIKE_AN_ACTION else VERY_FAMILIAR
        if known.wording < max(needed, known.to_missing - MISSING_MARGIN):
            nearest = [
                f"'{actions()[key].name}'"
                for key in networks.phrases.nearest_actions(reading.meaning)[:SUGGESTIONS]
            ]
            notes.append(
                f"'{prompt[:60]}' is outside what the model knows, so this is a guess. "
                f"Nearest known: {', '.join(nearest)}."
            )
    return tuple(notes)


def actions_done_well(networks: Networks, weights: Path, search: str) -> tuple[KnownAction, ...]:
    """By the scores that `motionctrl evaluate catalogue` left beside the weights."""
    path = weights / SCORES_FILE
    scores = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    keys = (
        networks.phrases.nearest_actions(networks.read(tidy(search)).meaning)
        if has_words(search)
        else list(actions())
    )
    return tuple(
        KnownAction(actions()[key].name, scores[key]) for key in keys if scores.get(key, 0) >= DONE_WELL
    )
