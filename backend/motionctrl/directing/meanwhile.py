"""Two things at once: "jogs while clapping" gives the arms their own prompt."""

from dataclasses import replace

import numpy as np
import torch

from motionctrl.core.requests import has_words
from motionctrl.directing.planning import Wish, busy_arms, draw_plans
from motionctrl.directing.script import halves_of, is_trained_pair
from motionctrl.model import plan
from motionctrl.model.networks import Networks

AN_ACTION = 0.45  # a half whose wording is less familiar is only a remark on the other
# In the plan's units: how much one half must out-move the other with its legs, and the speed of a body that stays put.
LEG_MARGIN, STILL = 0.5, 0.4
CROUCHED = (0.25, 0.7)  # m, of the pelvis


def layered(networks: Networks, wish: Wish, chance: np.random.Generator) -> Wish:
    """Where the model does not know the whole, the half that its plans give less legwork goes to the arms."""
    halves = halves_of(networks, wish.prompt)
    if not halves or wish.parts or not all(map(has_words, halves)):
        return wish
    is_a_remark = min(networks.read(half).familiarity.wording for half in halves) < AN_ACTION
    if is_a_remark or is_trained_pair(networks, wish.prompt, halves):
        return wish
    rows = [
        plan.rows_of(draw_plans(networks, Wish(half, left_handed=wish.left_handed), chance, rough=True)[0])
        for half in halves
    ]
    legwork = [_legwork(networks, row) for row in rows]
    if abs(legwork[0] - legwork[1]) < LEG_MARGIN:
        return wish
    body, gesture = (0, 1) if legwork[0] > legwork[1] else (1, 0)
    parts = busy_arms(rows[gesture])
    if not parts or _ends_crouched(rows[body]):
        parts += ("torso",)
    return replace(wish, prompt=halves[body], parts={parts: halves[gesture]})


def _ends_crouched(rows: torch.Tensor) -> bool:
    """Such a body is bent over its knees, and must straighten up to gesture."""
    last = rows[plan.KNOTS - 1]
    lowest, highest = CROUCHED
    return bool(lowest < last[plan.TRAIT["height"]] * plan.HEIGHT_UNIT < highest and last[:2].norm() < STILL)


def _legwork(networks: Networks, rows: torch.Tensor) -> float:
    legs, height = plan.ANKLE_SPEEDS, plan.TRAIT["height"]
    standing = plan.rows_of(networks.planner.mean)[0, height]
    return float(rows[: plan.KNOTS, legs].mean() + (standing - rows[plan.LOWEST, height]).clamp(min=0))
