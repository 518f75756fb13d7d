"""Drawing plans for a stretch of motion, and choosing among them."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch

from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.parts import ARMS, WHOLE_BODY
from motionctrl.core.requests import has_words
from motionctrl.data.actions import actions
from motionctrl.model import plan
from motionctrl.model.networks import Networks
from motionctrl.model.phrases import SURE_OF_ACTION
from motionctrl.model.planner import pin

CANDIDATES = 8
SEATED_CANDIDATES, SEATED = 32, 0.75  # for a pelvis under so many metres, since few plans may stay down
FLOW_STEPS = 7
ROUGH_CANDIDATES, ROUGH_STEPS = 6, 5
GUIDANCE = 2.5
PLAIN_IN_BETWEEN = 0.7  # share of the usual noise: with no prompt, a gap gets no flourishes
CONTEXT_SHARE = 0.45  # at most, of a step's reading
# Cosines between which it fades in: as the step is less like a named action, and its context more like a known caption.
VAGUE_STEP, KNOWN_CONTEXT = (0.85, 0.75), (0.68, 0.78)
BUSY_ARM = 1.3  # its lift, in the plan's units
HELD_LIFT, HOLDING_SHARE = 0.85, 0.25  # of a plan's greatest lift; of the candidates
# What a candidate's score loses, beside the matcher's log odds.
ODDITY_COST = 1.0
ODD_TURN_COST = 1.5  # a radian
JUMP_COST = 4.0
ABRUPT_START_COST = 0.5
RISING_COST = 6.0
STAYING_DOWN_COST, FAR_LOWER = 3.0, 2.0  # for a pelvis that stays so many of the plan's units lower
PAUSE_COST = 3.0
STOPPING_COST = 3.0
STIRRING_COST = 10.0
SHORTNESS_COST = 1.0


@dataclass(frozen=True)
class Wish:
    """What is asked of one stretch. None leaves a thing to the planner."""

    prompt: str = ""
    parts: dict[tuple[str, ...], str] = field(default_factory=dict)
    left_handed: bool = False
    frames: int | None = None
    gait: tuple[float, float] | None = None  # m/s to the left and forward
    past: Clip | None = None
    future: Clip | None = None
    travel: tuple[float, float, float] | None = None  # left and forward in metres, and radians turned left
    unplanned: tuple[str, ...] = ()  # parts that the language model fills in as it sees fit
    goes_on: bool = False  # the same action fills the next stretch too
    rests: bool = False  # the less it moves, the better
    context: str = ""  # the prompt with the steps around it


def draw_plans(
    networks: Networks, wish: Wish, chance: np.random.Generator, rough: bool = False
) -> torch.Tensor:
    """Whole-body candidates, the best first. `rough` ones are quicker, and do for a look at the action."""
    count, steps = (ROUGH_CANDIDATES, ROUGH_STEPS) if rough else (CANDIDATES, FLOW_STEPS)
    reading = networks.read(wish.prompt) if has_words(wish.prompt) else None
    if reading and wish.past and wish.past.pelvis[-1, 1] < SEATED and not rough:
        count = SEATED_CANDIDATES
    mirrored = reading is not None and (reading.side == "left" if reading.side else wish.left_handed)
    prompt = (
        _in_context(networks, wish)
        if reading
        else networks.tensor(np.zeros(networks.planner.settings.condition))
    )
    wish = _mirrored(wish) if mirrored else wish
    pins = _pins(wish).to(networks.device)
    noise = networks.noise(chance, count, plan.PLAN_WIDTH)
    if not reading and wish.past and wish.future:
        noise *= PLAIN_IN_BETWEEN
    plans = networks.sample_plans(noise, prompt, pins, GUIDANCE if reading else 1.0, steps)
    if wish.frames is not None:
        plans[:, -1] = plan.length_code(networks.tensor([wish.frames]))
    scores = -_costs(plans, wish, pins)
    if not is_loose(networks, wish.prompt):
        scores -= _oddity(plans)
    if reading:
        scores += networks.planner.match(prompt[None], plans)[0]
    if wish.past is None and is_done_once(networks, wish.prompt):
        # "Lies down" asks for the going down, not for a body that is there already.
        highest = plan.rows_of(plans)[:, plan.HIGHEST, plan.TRAIT["height"]]
        scores -= STAYING_DOWN_COST * (highest.max() - highest - FAR_LOWER).clamp(0, 1)
    plans = plans[scores.argsort(descending=True)]
    return plan.mirror_plans(plans) if mirrored else plans


def _in_context(networks: Networks, wish: Wish) -> torch.Tensor:
    """The prompt's vector. A vague one, such as "shakes it", leans on a context that the model knows as a whole."""

    def faded(cosine: float, span: tuple[float, float]) -> float:
        return min(max((cosine - span[0]) / (span[1] - span[0]), 0), 1)

    own = networks.read(wish.prompt)
    if not (wish.context and (vagueness := faded(own.familiarity.to_action, VAGUE_STEP))):
        return own.prompt
    around = networks.read(wish.context)
    share = CONTEXT_SHARE * vagueness * faded(around.familiarity.wording, KNOWN_CONTEXT)
    mixed = own.prompt.lerp(around.prompt, share)
    return mixed * (own.prompt.norm() / mixed.norm())


def is_done_once(networks: Networks, prompt: str) -> bool:
    known = networks.read(prompt).familiarity if has_words(prompt) else None
    return bool(known and known.to_action > SURE_OF_ACTION and actions()[known.action].once)


def is_loose(networks: Networks, prompt: str) -> bool:
    """Whether it names no one action. The model knows such words from long, varied takes that people described."""
    return has_words(prompt) and networks.read(prompt).familiarity.to_action <= SURE_OF_ACTION


def with_parts(
    networks: Networks, plans: torch.Tensor, wish: Wish, chance: np.random.Generator
) -> torch.Tensor:
    """`plans`, with each part that has its own prompt following that."""
    frames = int(plan.frames_of(plans[0]))
    for parts, prompt in wish.parts.items():
        own, mirrored = wish_for_parts(networks, prompt, parts, wish.left_handed)
        candidates = draw_plans(networks, replace(own, frames=frames), chance)
        drawn = _kept_up(candidates, wish.past is None) if is_done_once(networks, prompt) else candidates[0]
        plans = overlaid(plans, plan.mirror_plans(drawn) if mirrored else drawn, parts)
    return plans


def busy_arms(rows: torch.Tensor) -> tuple[str, ...]:
    """Those that a plan's (10, 47) rows lift."""
    lifts = plan.arm_lifts(rows[: plan.KNOTS]).amax(0)
    return tuple(arm for arm, lift in zip(ARMS, lifts, strict=True) if lift > max(BUSY_ARM, lifts.max() / 3))


def _kept_up(candidates: torch.Tensor, opens: bool) -> torch.Tensor:
    """The best plan; or, if many take up a pose of the arms, that pose throughout, after a quick rise if it `opens`."""
    knots = plan.rows_of(candidates)[:, : plan.KNOTS]
    lifts = plan.arm_lifts(knots).amax(-1)
    holds = (lifts[:, -2:].amin(1) > HELD_LIFT * lifts.amax(1)) & (lifts[:, -1] - lifts[:, 0] > BUSY_ARM)
    if holds.float().mean() < HOLDING_SHARE:
        return candidates[0]
    held = candidates[holds][0]
    rows = plan.rows_of(held)
    rows[slice(1, plan.KNOTS) if opens else slice(None)] = rows[plan.KNOTS - 1].clone()
    return held


def wish_for_parts(
    networks: Networks, prompt: str, parts: tuple[str, ...], left_handed: bool
) -> tuple[Wish, bool]:
    """A whole-body wish in which `parts` do as the prompt says, and whether its result must be mirrored.

    A single limb is the one that acts, whichever side the prompt names.
    """
    side = parts[0].partition("_")[0] if len(parts) == 1 and parts[0] != "torso" else None
    named = networks.read(prompt).side
    return Wish(prompt, left_handed=side == "left" if side else left_handed), bool(
        side and named and named != side
    )


def overlaid(plans: torch.Tensor, other: torch.Tensor, parts: tuple[str, ...]) -> torch.Tensor:
    """`plans` with the traits that only `parts` own taken from the plan `other`."""
    result = plans.clone()
    taken = plan.traits_of(part_flags(parts)).to(plans.device)
    rows = plan.rows_of(result)
    rows[..., taken] = plan.rows_of(other)[..., taken]
    if len(set(parts) & set(ARMS)) == 1:
        plan.refresh_hand_gap(rows)
    return result


def part_flags(parts: tuple[str, ...]) -> torch.Tensor:
    return torch.tensor([part in parts for part in WHOLE_BODY])


def state_at(clip: Clip | None, at_end: bool) -> torch.Tensor:
    """The state of a clip's last or first frame. One frame alone says nothing of speed."""
    if clip is None:
        return torch.zeros(plan.STATE_WIDTH)
    traits = plan.traits(clip[-3:] if at_end else clip[:3])
    if at_end or len(traits) == 1:
        now, before = traits[-1], traits[-2:][0]
    else:
        now, before = traits[0], 2 * traits[0] - traits[1]
    return plan.states(now, before, torch.tensor(True), torch.tensor(len(clip) > 1))


def _pins(wish: Wish) -> torch.Tensor:
    def optional(known: object, values: torch.Tensor) -> torch.Tensor:
        return pin(values.float(), torch.tensor(known is not None))

    gait = torch.tensor([*(wish.gait or (0, 0)), 0.0]) / plan.SPEED_UNIT
    travel = plan.travel_between(torch.zeros(3), torch.tensor(wish.travel or (0.0, 0.0, 0.0)))
    length = plan.length_code(torch.tensor([wish.frames or 1]))
    ends = [state_at(wish.past, at_end=True), state_at(wish.future, at_end=False)]
    return torch.cat(
        [*ends, optional(wish.frames, length), optional(wish.gait, gait), optional(wish.travel, travel)]
    )


def _mirrored(wish: Wish) -> Wish:
    return replace(
        wish,
        gait=wish.gait and (-wish.gait[0], wish.gait[1]),
        past=wish.past and wish.past[-3:].mirrored(),
        future=wish.future and wish.future[:3].mirrored(),
        travel=wish.travel and (-wish.travel[0], wish.travel[1], -wish.travel[2]),
    )


def _oddity(plans: torch.Tensor) -> torch.Tensor:
    """The cost of being unlike the other candidates."""
    distances = (plans[:, None, :-1] - plans[:, :-1]).square().mean(-1).sqrt().mean(1)
    turns = plan.gait_of(plans)[:, plan.TRAIT["turn_x"]] * plan.frames_of(plans) / MODEL_FPS
    return ODDITY_COST * distances + ODD_TURN_COST * (turns - turns.median()).abs()


def _costs(plans: torch.Tensor, wish: Wish, pins: torch.Tensor) -> torch.Tensor:
    knots = plan.rows_of(plans)[:, : plan.KNOTS]
    effort = knots[..., plan.SPEED_TRAITS].mean(-1)
    costs = plans.new_zeros(len(plans))
    for clip, knot, state in zip(
        (wish.past, wish.future), (0, -1), pins.split(plan.STATE_WIDTH), strict=False
    ):
        if clip is not None:
            costs += (
                JUMP_COST
                * (knots[:, knot, : plan.POSE_COUNT] - state[: plan.POSE_COUNT]).square().mean(-1).sqrt()
            )
    if wish.past is None and wish.gait is None:
        costs += ABRUPT_START_COST * effort[:, 0]
    if wish.past is not None:
        # A body that comes in moving and goes out moving should not stop in between.
        speed = knots[..., :2].norm(dim=-1)
        costs += PAUSE_COST * (torch.minimum(pins[:2].norm(), speed[:, -1]) - speed.amin(1)).clamp(min=0)
        # Nor should a seated or lying one stand up for what it can do where it is.
        height = plan.TRAIT["height"]
        costs += RISING_COST * (knots[:, -1, height] - pins[height] - 1).clamp(0, 1)
    if wish.goes_on:
        costs += STOPPING_COST * (effort.mean(1) - effort[:, -1]).clamp(min=0)
    if wish.rests:
        costs += STIRRING_COST * effort.amax(1)
    if wish.frames is None:
        costs += SHORTNESS_COST * (-plans[:, -1]).clamp(min=0) / 2
    return costs
