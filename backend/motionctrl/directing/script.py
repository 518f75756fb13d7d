"""Reading a paragraph as steps in order. This only cuts text; what each step does is the model's choice."""

import re
from functools import partial

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import MAX_STEP_CHARACTERS, MAX_STEPS, has_words, tidy
from motionctrl.data.actions import verb_forms
from motionctrl.model.networks import Networks
from motionctrl.model.phrases import LIKE_AN_ACTION, SURE_OF_ACTION

_pattern = partial(re.compile, flags=re.IGNORECASE)
_SURE_BREAK = _pattern(
    r"[\n;→]|-{1,2}>"
    r"|(?:(?<!now )\band |(?<!and )\b)(?:then|after that|after which|afterwards?"
    r"|following that|finally|lastly|followed by)\b"
    r"|(?:\band|,) (?=(?:ends?|finish(?:es)?) (?:by|with)\b)"
    r"|\b(?:next|later)(?=,| s?he\b| they\b)"
    r"|\bbefore(?= (?:\w+ly )?\w+ing\b| s?he\b| they\b)"
)
_POSSIBLE_BREAK = _pattern(r"([.!?]+ (?:and )?|, (?:and )?| and | & )")
_FILLER = _pattern(
    r"^(?:[\W_]|\d+[.)] |(?:and|first|next|later|now|also|at last|to (?:start|finish|begin))\b"
    r"|(?:starts?|begins?|ends?|finish(?:es)?) (?:by|with)\b)+"
)
_BEFORE_FIRST = _pattern(r"(?:^|(?<=[.;] ))before (\w+ing\b[^,.;]{0,200}), ([^,.;]+)")
_AFTER_FIRST = _pattern(r"(?:^|(?<=[.;] ))after (\w+ing\b[^,.;]{0,200}),")
_AFTER_LAST = _pattern(r" after (?=\w+ing\b)")
BODY_PARTS = ("head", "face", "back", "hand")  # verbs too, but "head down" only describes
_ONLY_A_SUBJECT = _pattern(r"s?he|they|it|(?:the|my|our)(?: \w+){1,2}")
_DIRECTION = _pattern(r"\b(?:left|right|forwards?|backwards?|back|sideways)\b")
_ONLY_A_DIRECTION = _pattern(
    rf"(?:(?:to|with|the|his|her|their) )*({_DIRECTION.pattern})(?: (?:one|arm|hand|leg|foot))?"
)
SUBJECT_WORDS = 4  # at most, before a new sentence's verb
AN_ACTION = 0.45  # a fragment whose wording is less familiar, and is like no action, is only a remark on its neighbour


def split_steps(networks: Networks, paragraph: str) -> list[str]:
    text = _AFTER_FIRST.sub(r"\1;", _BEFORE_FIRST.sub(r"\2; \1", tidy(paragraph)))
    clauses = [clause for clause in map(_bare, _SURE_BREAK.split(text)) if has_words(clause)]
    _check_size(len(clauses), 0)
    clauses = _completed(clauses)
    pieces = [piece for clause in clauses for piece in _split_clause(networks, clause)]
    _check_size(len(pieces), max(map(len, pieces), default=0))
    return [step for piece in pieces for step in _in_order(networks, piece)] or [text]


def _check_size(count: int, longest: int) -> None:
    if count > MAX_STEPS:
        raise MotionCtrlError(f"The prompt has {count} steps; the limit is {MAX_STEPS}.")
    if longest > MAX_STEP_CHARACTERS:
        raise MotionCtrlError(
            f"One step of the prompt has {longest:,} characters; the limit is {MAX_STEP_CHARACTERS:,}."
        )


def _bare(fragment: str) -> str:
    return _FILLER.sub("", fragment).strip(" ,.;:!?\"'\u201d\u2019")


def _completed(clauses: list[str]) -> list[str]:
    """Mend clauses with no action of their own: "he" of "he then sits", and "back" of "walks forward, then back"."""
    whole: list[str] = []
    for clause in clauses:
        previous = whole[-1] if whole else ""
        direction = _ONLY_A_DIRECTION.fullmatch(clause)
        if direction and previous:
            changed, found = _DIRECTION.subn(direction[1], previous, count=1)
            whole.append(changed if found else f"{previous} {clause}")
        elif clause.lower() in ("again", "once more") and previous:
            whole.append(previous)
        elif _ONLY_A_SUBJECT.fullmatch(previous) and previous.lower().split()[-1] not in verb_forms():
            whole[-1] = f"{previous} {clause}"
        else:
            whole.append(clause)
    return whole


def _split_clause(networks: Networks, clause: str) -> list[str]:
    """Cut at commas, full stops and "and", where a new action starts."""
    first, *rest = _POSSIBLE_BREAK.split(clause)
    _check_size(len(rest) // 4, 0)
    steps = [first]
    for link, fragment in zip(rest[::2], rest[1::2], strict=True):
        _check_size(len(steps), len(steps[-1]))
        if _starts_another(networks, steps[-1], link, _bare(fragment)):
            steps.append(_bare(fragment))
        else:
            steps[-1] += link + fragment
    return steps


def _starts_another(networks: Networks, step: str, link: str, fragment: str) -> bool:
    earlier, later = (re.findall(r"[\w-]+", text.lower()) for text in (step, fragment))
    if not (earlier and later):
        return False
    lists_labels = earlier[0].endswith("ing") and later[0].endswith("ing")
    has_subject = later[0] in ("he", "she", "they", "it", "the", "a", "an") or later[0].endswith("ly")
    if later[0] in BODY_PARTS and link.strip() == "," and len(later) == 2 and later[1] != "away":
        return False
    opening = later[: SUBJECT_WORDS + 1 if has_subject else 1]
    if not lists_labels and not (verb_forms() & set(earlier) and verb_forms() & set(opening)):
        return False
    before, after = networks.read(step).familiarity, networks.read(fragment).familiarity
    if any(half.wording < AN_ACTION and half.to_action < LIKE_AN_ACTION for half in (before, after)):
        return False
    if link.strip() not in ("and", "&"):
        return True
    whole = networks.read(step + link + fragment).familiarity
    is_compound = [before.action, after.action, whole.action] in networks.phrases.settings.compounds
    only_leads_up = whole.action == after.action and before.to_action < SURE_OF_ACTION < whole.to_action
    return before.action != after.action and not (is_compound or only_leads_up)


def _in_order(networks: Networks, step: str) -> list[str]:
    """A step such as "bows after waving" is a wave, then a bow."""
    halves = _AFTER_LAST.split(step)[::-1]
    separate = len(halves) == 2 and networks.read(halves[0]).familiarity.to_action > SURE_OF_ACTION
    return halves if separate else [step]
