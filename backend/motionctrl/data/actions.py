"""The catalogue in `catalogue/`, and the captions that its wordings expand to."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from motionctrl.data.phrasing import choose, conjugate, dress, paced, table

FAMILIES = ("travel", "jumps", "postures", "gestures", "props", "fighting", "sport", "combined")
_CARRIERS = {
    "walk": ("walk_forward", "walk_slowly"),
    "run": ("run_forward", "jog"),
    "sit": ("sitting",),
    "strafe": ("sidestep",),
}


@dataclass(frozen=True, eq=False)  # hashed by identity, so that its wordings can be cached
class Action:
    key: str
    family: str
    rule: str
    say: list[str]
    also: Sequence[str] = ()
    title: str | None = None
    caption: str | None = None
    unless: str | None = None
    plain: bool = False
    neutral: bool = False
    once: bool = False
    weight: float = 1.0
    follows_on: Sequence[str] = ()

    @property
    def name(self) -> str:
        """As in "walks forward"."""
        return conjugate(self.say[0], "third person")

    @property
    def carriers(self) -> tuple[str, ...]:
        """If it is two things at once, the actions that its legs may be doing."""
        is_pair = any("while" in line for line in self.say)
        return _CARRIERS.get(self.key.partition("_")[0], ()) if is_pair else ()

    @property
    def loose(self) -> list[str]:
        """The patterns that say it in other words."""
        return [*self.also, *table("catalogue/roundabout").get(self.key, ())]

    def wording(self, pattern: str, chance: random.Random) -> str:
        return dress(choose(pattern, chance), self.neutral, chance)

    def wordings(self, count: int, pace: str = "") -> list[str]:
        """Up to `count` different captions, the same ones on every call. `pace` is "slowly" or "quickly"."""
        chance = random.Random(self.key + pace)
        if pace:
            drawn = (self.wording(paced(chance.choice(self.say), pace, chance), chance) for _ in range(count))
            return list(dict.fromkeys(drawn))
        in_turn = (self.say, loose := self.loose or self.say, loose)
        patterns = (chance.choice(lines) for _ in range(count // 2 + 1) for lines in in_turn)
        drawn = (self.wording(pattern, chance) for pattern in patterns)
        return list(dict.fromkeys([self.name, conjugate(self.say[0], "base"), *drawn]))[:count]


def sightings(key: str, take: str, mirrored: bool) -> list[list[float]]:
    """The spans, in seconds, in which the take was seen to show the action."""
    return table("sightings").get(key, {}).get(f"{take} mirrored" if mirrored else take, [])


@cache
def actions() -> dict[str, Action]:
    return {
        key: Action(key, family, **{"rule": key, **entry})
        for family in FAMILIES
        for key, entry in table(f"catalogue/{family}").items()
    }


def missing_wordings() -> list[str]:
    """Of the actions that no clip shows."""
    return [wording for wordings in table("catalogue/missing").values() for wording in wordings]


def is_stylised(title: str) -> bool:
    return bool(re.search(table("catalogue/words")["stylised"], title, re.IGNORECASE))
