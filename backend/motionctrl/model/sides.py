"""Left and right in prompts. The planner learns only prompts whose first named side is the right."""

import re

_OPPOSITE = {
    "left": "right",
    "right": "left",
    "counterclockwise": "clockwise",
    "clockwise": "counterclockwise",
}
_SIDE = re.compile(
    r"\b(?:(left|right)(?:wards?|most|handed)?|((?:counter|anti)[- ]?)?clock[- ]?wise)\b", re.IGNORECASE
)
_SURELY_A_SIDE = re.compile(
    r"\b(the|his|her|their|its|your|my|to|(turn|veer|strafe|sidestep)\w*) $", re.IGNORECASE
)
# What comes before, and what after, where the word means something else: "all right", "right away".
_OTHER_SENSE = {
    "right": (
        r"\b(all|just) $",
        r" (away|now|after|before|here|there|past|through|in front|next to|up to|back)\b",
    ),
    "left": (
        r"\b(has|have|had|is|was|are|were|he|she|they|nothing|\w+ (time|energy)) $",
        r" (behind|alone|off|the)\b",
    ),
}


def first_side(text: str) -> str | None:
    """ "left", "right", or None if the text names no side. Clockwise is a turn to the right."""
    for match in _SIDE.finditer(text):
        if word := _side_word(match):
            return "left" if word in ("left", "counterclockwise") else "right"
    return None


def swap_sides(text: str) -> str:
    return _SIDE.sub(lambda match: _OPPOSITE.get(_side_word(match) or "", match[0]), text)


def right_first(text: str) -> str:
    return swap_sides(text) if first_side(text) == "left" else text


def _side_word(match: re.Match) -> str | None:
    if not match[1]:
        return "counterclockwise" if match[2] else "clockwise"
    word, before, after = match[1].lower(), match.string[: match.start()], match.string[match.end() :]
    not_after, not_before = _OTHER_SENSE[word]
    other_sense = re.search(not_after, before, re.IGNORECASE) or re.match(not_before, after, re.IGNORECASE)
    return None if other_sense and not _SURELY_A_SIDE.search(before) else word
