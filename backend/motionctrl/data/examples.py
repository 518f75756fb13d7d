"""Choosing the captioned windows to train on, and how often each comes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from motionctrl.data.actions import Action, actions
from motionctrl.data.body import Body
from motionctrl.data.labels import Source
from motionctrl.data.rules import active
from motionctrl.data.synthesis import PACES
from motionctrl.data.windows import LONGEST, SHORTEST, Window, frames, trimmed
from motionctrl.evaluation.prompts import is_held_out
from motionctrl.model.sides import first_side, right_first

SHARES = {"action": 0.63, "human": 0.29, "model": 0.08}
WORDINGS = 1000  # of an action of weight 1
FOLLOW_ON_WEIGHT = 0.18
LED_IN_WEIGHT = 0.35
PACED_WEIGHT, PACED_WORDINGS = 0.1, 0.12  # of an action's own, for each pace
# A window that is off the floor is kept only with a caption that says why.
EXPLAINS_HEIGHT = re.compile(r"climb|stair|ladder|swim|stroke|ledge|hangs? (from|on)|steps? (up|down|on)")
# A title that lists several actions says nothing of any one slice of a long take, nor does a calibration's.
UNPLACEABLE_TITLE = re.compile(
    r"^[^[]*,[^[]*,|^(motorcycle|range of motion)|calibration|^\s*\[", re.IGNORECASE
)
ONE_HAND = re.compile(r"^(?!.*\bleft\b).*\bright (hand|arm)")
ONE_TURN = re.compile(
    r"^(?!.*\b(left|counter))(.*\bturn\w* (to (the|his|her|their) )?right|.*\bclockwise circle)"
)


@dataclass
class Example:
    source: int
    window: Window
    texts: tuple[str, ...]
    weight: float
    action: str | None = None  # its name describes the window
    needs_start: bool = False  # the texts fit only a body that starts as the window does
    altered: bool = False  # a variation, which may no longer be just what the texts say


def choose_examples(sources: list[Source]) -> list[Example]:
    groups = {"action": list(_action_examples(sources)), **_caption_examples(sources)}
    for kind, examples in groups.items():
        _scale(examples, SHARES[kind])
    return [example for examples in groups.values() for example in examples]


@cache
def training_wordings(action: Action, pace: str = "") -> tuple[str, ...]:
    """Without those that happen to be a held-out prompt."""
    wordings = action.wordings(round(WORDINGS * action.weight**0.7 * (PACED_WORDINGS if pace else 1)), pace)
    return tuple(text for text in wordings if not is_held_out(text))


def _action_examples(sources: list[Source]) -> Iterator[Example]:
    """Each action gets its own weight, however many windows it has, and long takes do not swamp short ones."""
    found: dict[tuple[str, bool, str], list[tuple[int, Window]]] = defaultdict(list)
    for index, source in enumerate(sources):
        for key, windows in source.labels.items():
            found[key, source.led_in, source.pace] += [(index, window) for window in windows]
    for key, action in actions().items():
        wordings = {pace: tuple(map(right_first, training_wordings(action, pace))) for pace in ("", *PACES)}
        for shown, led_in, pace, weight in [
            (key, False, "", 1.0),
            (key, True, "", LED_IN_WEIGHT),
            *((key, False, pace, PACED_WEIGHT) for pace in PACES),
            *((other, False, "", FOLLOW_ON_WEIGHT) for other in action.follows_on),
        ]:
            places = found[shown, led_in, pace]
            per_take = Counter(sources[index].name for index, _ in places)
            plain = shown == key and not led_in
            examples = [
                Example(
                    index,
                    (a, z),
                    wordings[pace],
                    min(z - a, frames(4)) ** 2 / per_take[sources[index].name] ** 0.7,
                    key if plain else None,
                    not plain,
                )
                for index, (a, z) in places
            ]
            yield from _scale(examples, action.weight * weight)


def _caption_examples(sources: list[Source]) -> dict[str, list[Example]]:
    found: dict[str, list[Example]] = {"human": [], "model": []}
    by_title: dict[str, list[Example]] = defaultdict(list)
    for index, source in enumerate(sources):
        if not source.captions:
            continue
        body = Body(source.clip[:])
        for caption in source.captions:
            whole = (caption.start, min(caption.end, body.frames))
            if whole[1] - whole[0] < frames(SHORTEST):
                continue
            windows = active(body) if caption.kind == "model" else [trimmed(body.effort, *whole)]
            if caption.kind == "model" and len(windows) > 1 and UNPLACEABLE_TITLE.search(source.title):
                continue
            for start, end in windows:
                end = min(end, start + frames(LONGEST))
                grounded = not body.aloft[start:end].any() or EXPLAINS_HEIGHT.search(caption.text)
                if (
                    end - start >= frames(SHORTEST)
                    and grounded
                    and _faces_right(source, body, caption.text, start, end)
                ):
                    found[caption.kind].append(
                        Example(index, (start, end), (right_first(caption.text),), 1.0)
                    )
                    by_title[source.title] += found["model"][-1:] * (caption.kind == "model")
    for examples in by_title.values():
        _scale(examples, min(len(examples), 60) ** 0.35)
    return found


def _faces_right(source: Source, body: Body, text: str, start: int, end: int) -> bool:
    """Of a take and its mirror image, keep the one whose named side, or else busier hand, is the right."""
    if not (side := first_side(text)):
        return body.is_right_handed(start, end)
    # Annotators sometimes name the side as they see it on the screen. Those captions are dropped.
    asked = right_first(text)
    wrong_hand = ONE_HAND.search(asked) and body.right_hand_share(start, end) < 0.42
    wrong_turn = ONE_TURN.search(asked) and body.turned(start, end) < -45
    return source.mirrored == (side == "left") and not (wrong_hand or wrong_turn)


def _scale(examples: list[Example], total: float) -> list[Example]:
    present = sum(example.weight for example in examples)
    for example in examples:
        example.weight *= total / present
    return examples
