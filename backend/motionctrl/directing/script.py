"""Reading a paragraph as steps in order. This only cuts text; what each step does is the model's choice."""

import re
from dataclasses import replace
from itertools import pairwise

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import MAX_STEP_CHARACTERS, MAX_STEPS, has_words, tidy
from motionctrl.data.actions import actions
from motionctrl.model.cutter import Phrase, Tag
from motionctrl.model.networks import Networks
from motionctrl.model.phrases import SURE_OF_ACTION, Familiarity

KNOWN_AS_A_WHOLE, ONE_MOVE = 0.9, 0.86  # cosines to a trained pair: an ongoing one, and one that is done once
SAME_HALF = 0.5  # cosine to that half of the pair's name
# Line ends, semicolons, arrows, and the gaps in "[kneels] [prays]". The cutter decides all else.
_SURE_BREAK = re.compile(r"[\n;→⇒]|[-=]{0,2}>+|(?<=[\])*]) ?(?=[\[(])|(?<=\*) (?=\*)")
# A long line is read in passages that the text encoder takes whole, which end where a step is likeliest to.
_PASSAGE = re.compile(r".{1,360}(?:$|[.!?] )|.{1,360}(?:, | (?=(?<!and )then |and ))|.+")
_WEAK_LINKS = ("", "to", "that")
_EDGES = " ,.;:!?\"'*-\u201c\u201d\u2019"
_DIRECTION = re.compile(r"\b(?:left|right|forwards?|backwards?|back|sideways)\b", re.IGNORECASE)
_ONLY_A_DIRECTION = re.compile(
    rf"(?:(?:to|with|on|the|his|her|their) )*({_DIRECTION.pattern})(?: (?:one|arm|hand|leg|foot))?",
    re.IGNORECASE,
)


def split_steps(networks: Networks, paragraph: str) -> list[str]:
    text = tidy(paragraph)
    lines = [_bare(line) for line in _SURE_BREAK.split(text) if has_words(line)]
    _check_size(len(lines), 0)
    steps: list[str] = []
    for passage in (passage for line in lines for passage in _PASSAGE.findall(line)):
        steps += filter(has_words, map(_bare, _steps_in(networks, passage)))
        _check_size(len(steps), max(map(len, steps), default=0))
    return _completed(steps) or [text]


def halves_of(networks: Networks, step: str) -> list[str]:
    """Its first phrase and the rest, if the rest happen at the same time; else nothing."""
    phrases = networks.cut(step)
    if {phrase.timing for phrase in phrases[1:]} != {Tag.MEANWHILE}:
        return []
    return [step[phrases[0].start : phrases[0].end], step[phrases[1].start : phrases[-1].end]]


def is_trained_pair(networks: Networks, step: str, halves: list[str]) -> bool:
    """Whether the model learnt these two actions as one, as it did "walks and looks around" and "runs and jumps"."""
    known = networks.read(step).familiarity
    whole = actions()[known.action]
    if whole.once and known.to_action > ONE_MOVE and len(named := whole.name.split(" and ")) == len(halves):
        # A sentence's vector hardly shows the order, and "stops and runs" is not "runs and stops".
        pairs = zip(map(networks.read, halves), map(networks.read, named), strict=True)
        return all(asked.meaning @ trained.meaning > SAME_HALF for asked, trained in pairs)
    if known.to_action < KNOWN_AS_A_WHOLE:
        return False
    each = [actions()[networks.read(half).familiarity.action] for half in halves]
    return any(half.key in whole.carriers for half in each) and not any(half.once for half in each)


def _steps_in(networks: Networks, passage: str) -> list[str]:
    """Phrases that happen together stay one step, with the words that say so."""
    phrases, steps = _reviewed(networks, passage), list[str]()
    if len(phrases) == 2 and passage[phrases[0].end : phrases[1].start] == " and ":
        step = passage[phrases[0].start : phrases[1].end]
        if is_trained_pair(networks, step, [passage[phrase.start : phrase.end] for phrase in phrases]):
            return [step]
    firsts = [n for n, phrase in enumerate(phrases) if n == 0 or phrase.timing != Tag.MEANWHILE]
    for first, end in pairwise([*firsts, len(phrases)]):
        step = passage[phrases[first].start : phrases[end - 1].end]
        if end - first > 1 and not halves_of(networks, step):
            step = passage[
                phrases[first - 1].end if first else 0 : phrases[end].start if phrases[end:] else None
            ]
        steps.insert(len(steps) - (phrases[first].timing == Tag.EARLIER), step)
    return steps


def _reviewed(networks: Networks, passage: str) -> list[Phrase]:
    """The cutter knows grammar and the planner knows actions, so the planner settles a bare "and" or "to"."""

    def known(start: int, end: int) -> Familiarity:
        return networks.read(passage[start:end]).familiarity

    phrases: list[Phrase] = []
    for phrase in networks.cut(passage):
        start, end, middle = phrase.start, phrase.end, passage.find(" and ", phrase.start, phrase.end)
        last = phrases[-1] if phrases else None
        if (
            last
            and phrase.timing == Tag.NEXT
            and passage[last.end : start].strip() in _WEAK_LINKS
            and known(last.start, end).action == known(last.start, last.end).action
        ):  # as in "runs to catch the bus"
            phrases[-1] = replace(last, end=end)
            continue
        if middle > 0 and phrase.timing == Tag.NEXT:
            second = middle + len(" and ")
            one, other, both = known(start, middle), known(second, end), known(start, end)
            if one.action != other.action and min(one.to_action, other.to_action) > max(
                both.to_action, SURE_OF_ACTION
            ):
                phrases += [replace(phrase, end=middle), replace(phrase, start=second)]
                continue
        phrases.append(phrase)
    return phrases


def _check_size(count: int, longest: int) -> None:
    if count > MAX_STEPS:
        raise MotionCtrlError(f"The prompt has {count} steps or more; the limit is {MAX_STEPS}.")
    if longest > MAX_STEP_CHARACTERS:
        raise MotionCtrlError(
            f"One step of the prompt has {longest:,} characters; the limit is {MAX_STEP_CHARACTERS:,}."
        )


def _bare(fragment: str) -> str:
    return re.sub(r"^[\[(]([^][()]*)[\])]$", r"\1", fragment.strip(_EDGES))


def _completed(steps: list[str]) -> list[str]:
    """Mend steps with no action of their own: "again", and "back" of "walks forward, then back"."""
    whole = steps[:1]
    for step in steps[1:]:
        if direction := _ONLY_A_DIRECTION.fullmatch(step):
            changed, found = _DIRECTION.subn(direction[1], whole[-1], count=1)
            whole.append(changed if found else f"{whole[-1]} {step}")
        else:
            whole.append(whole[-1] if step.lower() in ("again", "once more") else step)
    return whole
