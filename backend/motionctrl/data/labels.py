"""Finding the catalogue's actions in a clip."""

import re
from dataclasses import dataclass, field

from motionctrl.core.clip import Clip
from motionctrl.data.actions import Action, actions, is_stylised, sightings
from motionctrl.data.body import Body
from motionctrl.data.corpus import Caption
from motionctrl.data.rules import RULES
from motionctrl.data.windows import LONGEST, SHORTEST, Window, frames, slices

OFF_FLOOR_RULES = ("climb_up", "climb_down")


@dataclass(eq=False)
class Source:
    """A clip to learn from: a take, a take's mirror image, or one that synthesis made."""

    name: str  # of the take that it comes from
    clip: Clip
    title: str = ""
    captions: list[Caption] = field(default_factory=list)
    mirrored: bool = False
    led_in: bool = False  # it opens with the end of another action, so it suits only a given start
    pace: str = ""  # "slowly" or "quickly", if it was retimed to answer to such words
    labels: dict[str, list[Window]] = field(default_factory=dict)

    def may_show(self, action: Action, window: Window) -> bool:
        """Whether the title or a human caption vouches for the action, where it needs that."""
        if action.unless and re.search(action.unless, f"{self.title} {self.name}", re.IGNORECASE):
            return False
        if _title_fits(action, self.title):
            return True
        middle = sum(window) // 2
        heard = (c.text for c in self.captions if c.kind == "human" and c.start <= middle < c.end)
        return action.caption is not None and any(re.search(action.caption, text) for text in heard)


def label(source: Source, keys: list[str] | None = None) -> None:
    """Record the windows in which the source shows each action, or each of `keys`."""
    body = Body(source.clip[:])  # a view, so that the source keeps no cached poses
    for action in map(actions().__getitem__, keys or actions()):
        worth_a_look = keys or action.caption or _title_fits(action, source.title)
        found = RULES[action.rule](body) if action.rule in RULES and worth_a_look else []
        windows = [
            (start, end)
            for start, end in dict.fromkeys(found)
            if frames(SHORTEST) <= end - start <= frames(LONGEST)
            and (keys or source.may_show(action, (start, end)))
            and (action.rule in OFF_FLOOR_RULES or not body.aloft[start:end].any())
        ]
        for first, last in [] if keys else sightings(action.key, source.name, source.mirrored):
            span = frames(first), min(frames(last), body.frames)
            windows += [span] if action.once else slices(*span)
        if windows:
            source.labels[action.key] = windows


def _title_fits(action: Action, title: str) -> bool:
    if action.plain and is_stylised(title):
        return False
    return action.title is None or bool(re.search(action.title, title, re.IGNORECASE))
