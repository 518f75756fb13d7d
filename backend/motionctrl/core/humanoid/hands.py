"""A hand's fingers."""

import re

import numpy as np

from .bones import Bones

PALM_NAMES = re.compile(r"palm|carpal|\d_base", re.IGNORECASE)
PALM_SHARE = (
    0.45  # of the way from the wrist to a finger's end, within which an unnamed bone lies in the palm
)


def digits_of(bones: Bones, hand: str, pattern: str = "") -> tuple[list[str], list[list[str]]]:
    """The thumb's bones and each finger's, from the knuckle out. `pattern` picks a control rig's controls."""
    wrist = bones.heads[hand]
    chains = [
        name
        for name in bones.descendants(hand)
        if (re.fullmatch(pattern, name) if pattern else name in bones.deforming)
        and not PALM_NAMES.search(name)
    ]
    if pattern:
        grouped: dict[str, list[str]] = {}
        for name in sorted(chains):
            grouped.setdefault(re.sub(r"\d", "", name), []).append(name)
        digits = list(grouped.values())
    else:
        tips = [name for name in chains if not any(child in chains for child in bones.children[name])]
        digits = [[name for name in (*bones.between(hand, tip), tip) if name in chains] for tip in tips]
        shared = {name for name in chains if sum(name in digit for digit in digits) > 1}
        digits = [[name for name in digit if name not in shared] for digit in digits]

    def reach(point: np.ndarray) -> float:
        return float(np.linalg.norm(point - wrist))

    digits = [digit for digit in digits if len(digit) > 1]  # a lone bone is a socket for props
    named = [digit for digit in digits if "thumb" in digit[0].lower()]
    thumb = min(
        named or digits * (len(digits) > 1), key=lambda digit: reach(bones.heads[digit[-1]]), default=[]
    )
    fingers = [
        digit[len(digit) > 3 and reach(bones.heads[digit[0]]) < PALM_SHARE * reach(bones.heads[digit[2]]) :][
            :3
        ]
        for digit in digits
        if digit is not thumb
    ]
    return thumb[:3], fingers
