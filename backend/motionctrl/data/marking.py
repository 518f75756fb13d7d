"""Prompts whose steps are marked, for the cutter to learn from. `scripts/grammar.toml` explains the marks."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from zlib import crc32

from motionctrl.data.actions import Action, actions
from motionctrl.data.phrasing import choose, conjugate, subject, table
from motionctrl.evaluation.prompts import is_held_out

Span = tuple[int, int, str]  # its first and end characters, and its opening mark

FORMS = {"do": "base", "does": "third person", "doing": "participle", "did": "past"}
HELD_OUT_EVERY = 12  # of the written lines
WRITTEN_SHARE = 0.45
SWAPPED_SHARE, TYPO_SHARE, COMMALESS_SHARE, NONSENSE_SHARE = 0.6, 0.15, 0.06, 0.02
LOW_BODIES = ("sit_down", "sitting", "sit_on_floor", "crouch", "crouching", "kneel", "squats", "lunge", "hop")
_MARKED = re.compile(r"([\[<{])([^\]>}]*)[\]>}]")
_STRAY = re.compile(r" +(?=[,\]>}]|\.(?!\d))|(?<=[\[<{]) +|(?<=[^.]\.)\.(?!\.)")  # spaces and full stops
# A catalogue wording with one of these names two actions, so it cannot stand for one.
_TWO_ACTIONS = re.compile(r"\b(while|whilst|as (s?he|they)|then|before|after \w+ing|until)\b|\+")


def unmarked(line: str) -> tuple[str, list[Span]]:
    spans = [
        (match.start() - 2 * number, match.end() - 2 * number - 2, match[1])
        for number, match in enumerate(_MARKED.finditer(line))
    ]
    return _MARKED.sub(r"\2", line), spans


def written(split: str) -> list[str]:
    paths = sorted(files(__package__).joinpath("scripts").iterdir(), key=str)
    lines = [line for p in paths if p.name.endswith(".txt") for line in p.read_text("utf-8").splitlines()]
    return [line for line in lines if (crc32(line.encode()) % HELD_OUT_EVERY == 0) == (split == "val")]


class Marking:
    """An endless, seeded supply: the written lines with their steps shuffled about, and the grammar's."""

    def __init__(self, seed: int = 0) -> None:
        self.chance, self.lines = random.Random(seed), written("train")
        self.steps: dict[str, list[str]] = defaultdict(list)
        for line in self.lines:
            for _, step in _MARKED.findall(line) if "{" not in line else ():
                self.steps[_shape(step)].append(step)
        every = [action for action in actions().values() if action.key != "walk_turn_around"]
        self.pools = {
            "": every,
            "body": [a for a in every if a.key in LOW_BODIES or (a.family == "travel" and not a.once)],
            "arms": [a for a in every if a.family in ("gestures", "props")],
        }

    def __iter__(self) -> Iterator[str]:
        while True:
            line = self._rewritten() if self._sometimes(WRITTEN_SHARE) else self._expanded("$prompt")
            line = _STRAY.sub("", " ".join(line.split()))
            line = line.replace(",", "") if self._sometimes(COMMALESS_SHARE) else line
            if not is_held_out(line):
                yield self._mistyped(line) if self._sometimes(TYPO_SHARE) else line

    def _sometimes(self, share: float) -> bool:
        return self.chance.random() < share

    def _rewritten(self) -> str:
        def swapped(match: re.Match) -> str:
            swaps = "{" not in match.string and self._sometimes(SWAPPED_SHARE)
            return (
                match[1] + self.chance.choice(self.steps[_shape(match[2])]) + match[0][-1]
                if swaps
                else match[0]
            )

        return _MARKED.sub(swapped, self.chance.choice(self.lines))

    def _expanded(self, pattern: str) -> str:
        while "$" in pattern:
            pattern = re.sub(
                r"\$(\w+)", lambda m: self.chance.choice(table("scripts/grammar")[m[1]]), pattern
            )
        return re.sub(r"@(\w+)", lambda match: self._filled(match[1]), choose(pattern, self.chance))

    def _filled(self, slot: str) -> str:
        if slot == "who":
            return choose(subject(False, self.chance), self.chance)
        pool, _, form = slot.rpartition("_")
        if self._sometimes(NONSENSE_SHARE):  # an action that the model does not know is still a step
            word = "".join(self.chance.choice("bdfgklmnprstvz") + self.chance.choice("aeiou") for _ in "ab")
            return conjugate(f"{word}k~", FORMS.get(form, "base"))
        while True:
            (action,) = self.chance.choices(self.pools[pool], [a.weight for a in self.pools[pool]])
            text = self._wording(action, form)
            joins_two = action.carriers and not (form == "one" and " and " in text)
            if text and not joins_two and not _TWO_ACTIONS.search(text):
                return text

    def _wording(self, action: Action, form: str) -> str:
        if form == "one":
            return action.wording(self.chance.choice([*action.say, *action.loose]), self.chance)
        phrase = choose(
            self.chance.choice(self.chance.choice([action.say, action.loose or action.say])), self.chance
        )
        if form == "label":
            return conjugate(phrase, "base") if len(phrase.split()) <= 3 else ""
        return conjugate(phrase, FORMS[form]) if "~" in phrase else ""

    def _mistyped(self, line: str) -> str:
        """With a letter left out, or two swapped."""
        at = self.chance.choice([match.end() for match in re.finditer(r"\w(?=\w\w)", line)] or [0])
        return (
            line[:at] + self.chance.choice([line[at + 1], line[at + 1] + line[at]]) + line[at + 2 :]
            if at
            else line
        )


def _shape(step: str) -> str:
    """Steps of one shape can stand in for each other: by their first word's ending, or its being a subject."""
    has_subject = re.match(r"(?:a|the|s?he|they)\b|[A-Z]", step)
    return "subject" if has_subject else "".join(re.findall(r"^\w+?(ing|ed|s)\b", step))
