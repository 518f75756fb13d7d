"""What must come between two actions, judged by how the second opens when it is planned alone."""

from dataclasses import replace

import numpy as np
import torch

from motionctrl.core.clip import Clip
from motionctrl.core.requests import has_words
from motionctrl.directing.planning import SEATED, Wish, busy_arms, draw_plans, is_done_once, state_at
from motionctrl.model import plan
from motionctrl.model.networks import Networks

STANCE_FRAMES = 14
LEVEL_FRAMES = (16, 36)  # to change level: at least, and more for each metre
AT_REST, RUNNING = 0.4, 2.0  # m/s
SAME_LEVEL, ANOTHER_LEVEL, ON_THE_FLOOR = 0.19, 0.27, 0.33  # m, of the pelvis
ANOTHER_STANCE, QUIET_LEG, BUSY_LEG = 0.7, 0.9, 2.0  # in the plan's units
HEIGHT = plan.TRAIT["height"]


def frames_to_get_set(networks: Networks, wish: Wish, chance: np.random.Generator) -> int:
    """How long the body needs to reach the action's opening pose; 0 if the action can go on from its past."""
    if not has_words(wish.prompt) or wish.gait or (wish.frames or np.inf) < 3 * STANCE_FRAMES:
        return 0
    state = state_at(wish.past, at_end=True)[: plan.POSE_COUNT]
    rows = plan.rows_of(_planned_alone(networks, wish, chance)[:3])
    if climb := _change_of_level(state, rows):
        least, per_metre = LEVEL_FRAMES
        return round(min(least + per_metre * climb, (wish.frames or np.inf) / 2))
    return STANCE_FRAMES * _needs_a_stance(state, rows[:, 0], is_done_once(networks, wish.prompt))


def from_where_it_sits(networks: Networks, wish: Wish, chance: np.random.Generator) -> Wish:
    """A gesture is known mostly from standing, and would lift a body that is down. So only the arms make it."""
    if wish.past is None or wish.past.pelvis[-1, 1] > SEATED or not has_words(wish.prompt):
        return wish
    if wish.parts or wish.gait or wish.future or _speed(state_at(wish.past, at_end=True)) > AT_REST:
        return wish
    plans = _planned_alone(networks, wish, chance)
    rows, arms = plan.rows_of(plans), busy_arms(plan.rows_of(plans[0]))
    stands = rows[:, plan.LOWEST, HEIGHT].median() * plan.HEIGHT_UNIT > SEATED
    if not (arms and stands and _peak_leg_speed(rows) < QUIET_LEG):
        return wish
    frames = wish.frames or int(plan.frames_of(plans[0]))
    return replace(wish, prompt="", parts={arms: wish.prompt}, frames=frames, rests=True)


def must_brake(networks: Networks, clip: Clip, following: str, chance: np.random.Generator) -> bool:
    """Whether `clip` ends at a run, and the next action is one that sets off from a stand."""
    if _speed(state_at(clip, at_end=True)) < RUNNING or not is_done_once(networks, following):
        return False
    opening = plan.rows_of(_planned_alone(networks, Wish(following), chance)[0])[0]
    return bool(_speed(opening) < RUNNING / 2)


def _planned_alone(networks: Networks, wish: Wish, chance: np.random.Generator) -> torch.Tensor:
    return draw_plans(networks, Wish(wish.prompt, left_handed=wish.left_handed), chance, rough=True).cpu()


def _peak_leg_speed(rows: torch.Tensor) -> torch.Tensor:
    return rows[:, plan.HIGHEST, plan.ANKLE_SPEEDS].amax(1).median()


def _change_of_level(state: torch.Tensor, rows: torch.Tensor) -> float:
    """Metres down to a crawl, or up from the floor to an action that needs the legs. Rising is its own action."""
    now = float(state[HEIGHT]) * plan.HEIGHT_UNIT
    opening, ending = (rows[:, [0, plan.KNOTS - 1], HEIGHT].median(0).values * plan.HEIGHT_UNIT).tolist()
    must_rise = now < ON_THE_FLOOR and _peak_leg_speed(rows) > BUSY_LEG
    keeps_its_level = abs(ending - opening) < ANOTHER_LEVEL
    climb = abs(opening - now) if opening < now or must_rise else 0.0
    return climb if keeps_its_level and climb > ANOTHER_LEVEL else 0.0


def _needs_a_stance(state: torch.Tensor, openings: torch.Tensor, once: bool) -> bool:
    """Whether a body at rest must first get set: for a punch, or to walk off after one. Else the action is feeble."""
    if _speed(state) > AT_REST or not (once or AT_REST < _speed(openings).median() < RUNNING):
        return False
    gaps = openings[:, : plan.POSE_COUNT] - state
    if not once:
        gaps[:, plan.GAIT] = 0  # setting off is no trouble
    same_level = gaps[:, HEIGHT].abs().max() * plan.HEIGHT_UNIT < SAME_LEVEL
    return bool(same_level and gaps.square().mean(1).sqrt().median() > ANOTHER_STANCE)


def _speed(traits: torch.Tensor) -> torch.Tensor:
    return traits[..., :2].norm(dim=-1) * plan.SPEED_UNIT
