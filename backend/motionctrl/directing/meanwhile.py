"""Two things at once: "jogs while clapping" gives the arms their own prompt."""

import re
from dataclasses import replace

import numpy as np

from motionctrl.core.parts import ARMS
from motionctrl.core.requests import has_words
from motionctrl.data.actions import actions
from motionctrl.directing.planning import Wish, draw_plans
from motionctrl.directing.script import AN_ACTION
from motionctrl.model import plan
from motionctrl.model.networks import Networks
from motionctrl.model.phrases import SURE_OF_ACTION

_WHILE = re.compile(r",? \b(?:while|whilst|as (?:s?he|they))\b ", re.IGNORECASE)
# "With her arms folded" is a pose of its own; "with both hands" only says how the action is done.
_WITH_A_POSE = re.compile(
    r",? with (?=(?:\w+ )?(?:(?:arms|hands) \w|(?:\w+ed|spread) (?:arms|hands)\b))", re.IGNORECASE
)
KNOWN_AS_A_WHOLE = 0.9  # cosine to a trained pair; "backs away while waving" comes near "walks while waving"
# In the plan's units: how much one half must out-move the other with its legs, and how high a busy hand rises.
LEG_MARGIN, BUSY_WRIST = 0.5, -0.3


def layered(networks: Networks, wish: Wish, chance: np.random.Generator) -> Wish:
    """Where the model does not know the whole, the half that its plans give less legwork goes to the arms."""
    halves = _halves(networks, wish.prompt)
    if len(halves) != 2 or wish.parts or not all(map(has_words, halves)):
        return wish
    whole, *each = (networks.read(text).familiarity for text in (wish.prompt, *halves))
    known_as_a_whole = actions()[whole.action].combines and whole.to_action > KNOWN_AS_A_WHOLE
    if known_as_a_whole or min(half.wording for half in each) < AN_ACTION:
        return wish
    rows = [
        plan.rows_of(draw_plans(networks, Wish(half, left_handed=wish.left_handed), chance, rough=True)[0])
        for half in halves
    ]
    legs = [plan.TRAIT[name] for name in ("left_ankle_speed", "right_ankle_speed")]
    standing = plan.rows_of(networks.planner.mean)[0, plan.TRAIT["height"]]
    legwork = [
        float(
            row[: plan.KNOTS, legs].mean() + (standing - row[plan.LOWEST, plan.TRAIT["height"]]).clamp(min=0)
        )
        for row in rows
    ]
    if abs(legwork[0] - legwork[1]) < LEG_MARGIN:
        return wish
    body, gesture = (0, 1) if legwork[0] > legwork[1] else (1, 0)
    wrists = {arm: rows[gesture][plan.HIGHEST, plan.TRAIT[arm.replace("arm", "wrist_y")]] for arm in ARMS}
    busy = tuple(arm for arm in ARMS if wrists[arm] > BUSY_WRIST)
    return replace(wish, prompt=halves[body], parts={busy or ("torso",): halves[gesture]})


def _halves(networks: Networks, prompt: str) -> list[str]:
    posed = _WITH_A_POSE.split(prompt)
    if len(posed) == 2 and networks.read(posed[0]).familiarity.to_action > SURE_OF_ACTION:
        return posed
    return _WHILE.split(prompt)
