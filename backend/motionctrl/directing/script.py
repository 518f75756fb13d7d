"""Reading a paragraph as steps in order. This only cuts text; what each step does is the model's choice."""

import re

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import MAX_STEP_CHARACTERS, MAX_STEPS, has_words, tidy
from motionctrl.data.actions import verb_forms
from motionctrl.model.networks import Networks

_SEQUENCE = r"then|after that|after which|afterwards?|following that|finally|lastly|at last|later|followed by|next(?=,| s?he\b| they\b)"
_SURE_BREAK = re.compile(rf"[\n;→]|-+>|(?:\band )?\b(?:{_SEQUENCE})\b|(?<!right )\bbefore(?= (?:\w+ly )?\w+ing\b| s?he\b| they\b)", re.IGNORECASE)
_POSSIBLE_BREAK = re.compile(r"([.!?]+ (?:and |next )?|, (?:and )?| and | & )", re.IGNORECASE)
_FILLER = re.compile(r"^(?:[\W_]|\d+[.)] |(?:and|first|next|now|also|to (?:start|finish|begin))\b|(?:starts?|begins?|ends?|finish(?:es)?) (?:by|with)\b)+", re.IGNORECASE)
_SUBJECT = re.compile(r"^(?:(?:s?he|they|it|(?:the|an?|our|my) \w+(?: \w+)??) )?(?:(?:\w+ly|also|now|just) )?(?=(\w+))", re.IGNORECASE)
_BEFORE_FIRST = re.compile(r"\bbefore (\w+ing\b[^,.;]*), ([^,.;]+)", re.IGNORECASE)
_AFTER_FIRST = re.compile(r"(?:^|(?<=[.;] ))after (\w+ing\b[^,.;]*),", re.IGNORECASE)
_AFTER_LAST = re.compile(r"^(.+) after (\w+ing\b.*)$", re.IGNORECASE)
# Cosines to the nearest known action.
AN_ACTION = 0.55  # a fragment below this is only a remark on its neighbour
ONE_ACTION = 0.8  # two fragments whose whole is above this are one action


def split_steps(networks: Networks, paragraph: str) -> list[str]:
    text = _AFTER_FIRST.sub(r"\1;", _BEFORE_FIRST.sub(r"\2; \1", tidy(paragraph)))
    clauses = [clause for clause in map(_bare, _SURE_BREAK.split(text)) if has_words(clause)]
    _check_size(len(clauses), 0)
    steps = [step for clause in clauses for piece in _split_clause(networks, clause) for step in _in_order(networks, piece)]
    _check_size(len(steps), max(map(len, steps), default=0))
    return steps or [text]


def _check_size(count: int, longest: int) -> None:
    if count > MAX_STEPS:
        raise MotionCtrlError(f"The prompt has {count} steps; the limit is {MAX_STEPS}.")
    if longest > MAX_STEP_CHARACTERS:
        raise MotionCtrlError(f"One step of the prompt has {longest:,} characters; the limit is {MAX_STEP_CHARACTERS:,}.")


def _bare(fragment: str) -> str:
    return _FILLER.sub("", fragment).strip(" ,.;:!?")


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
    opening = _SUBJECT.match(fragment)
    continues_a_list = step.split()[0].endswith("ing") and fragment.partition(" ")[0].endswith("ing")
    if not continues_a_list and not (opening and {opening[1].lower(), *fragment.lower().split()[1:3]} & verb_forms()):
        return False
    before, after = networks.read(step).familiarity, networks.read(fragment).familiarity
    if min(before.to_action, after.to_action) < AN_ACTION:
        return False
    if link[0] in ".!?":
        return True
    return before.action != after.action and not _is_one_action(networks, step + link + fragment, step, fragment)


def _is_one_action(networks: Networks, whole: str, *halves: str) -> bool:
    return networks.read(whole).familiarity.to_action > ONE_ACTION


def _in_order(networks: Networks, step: str) -> list[str]:
    """ "Bows after waving" is a wave, then a bow."""
    match = _AFTER_LAST.match(step)
    halves = [match[2], match[1]] if match else []
    separate = halves and all(networks.read(half).familiarity.to_action > AN_ACTION for half in halves)
    return halves if separate and not _is_one_action(networks, step, *halves) else [step]
