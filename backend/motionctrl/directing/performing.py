"""Playing one plan: decoding it, meeting the motion before and after, and cleaning up."""

import time
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
import torch

from motionctrl.core.cleanup import clean_up
from motionctrl.core.clip import Clip, concatenate
from motionctrl.core.contacts import foot_contacts
from motionctrl.core.likeness import pose_distances
from motionctrl.core.placement import WORLD, headings, origin_of, placed
from motionctrl.core.planting import steady_root, with_needed_steps
from motionctrl.core.reach import hinged
from motionctrl.core.requests import has_words
from motionctrl.core.seams import held, led_from, led_into, steered, turned_along, with_momentum
from motionctrl.core.signals import running_max, smooth, steps
from motionctrl.directing.planning import Wish, part_flags, state_at
from motionctrl.model import humo, plan
from motionctrl.model.decoding import LEAD_STEPS, Given, decode_steps
from motionctrl.model.language import Brief
from motionctrl.model.networks import Networks
from motionctrl.model.parts import PART_COUNT
from motionctrl.model.prq import STEP_FRAMES
from motionctrl.model.text import TEXT_WIDTH

LEAD_FRAMES = LEAD_STEPS * STEP_FRAMES
OVERLAP = 2  # frames of a future that the new motion is matched to
PREVIEW_SECONDS = 0.2  # of work between previews; the first comes as soon as it can
START_FADE, END_FADE = 0.5, 1.0  # s over which a miss at a seam is spread
PEAK_WEIGHT, MEETING_WEIGHT = 2.0, 15.0  # in choosing a take
TURN_SLACK, MOST_TURN = np.radians(4), np.radians(90)
ALOFT = 0.13  # m; a plan that stays this far over the floor means to


@dataclass
class Stretch:
    """Finished frames, and which of the feet's four points each one plants."""

    clip: Clip
    contacts: np.ndarray

    def __getitem__(self, frames: slice) -> Stretch:
        return Stretch(self.clip[frames], self.contacts[frames])


def joined(stretches: list[Stretch]) -> Stretch:
    return Stretch(concatenate([s.clip for s in stretches]), np.concatenate([s.contacts for s in stretches]))


def perform(
    networks: Networks,
    wish: Wish,
    plans: torch.Tensor,
    chance: np.random.Generator,
    given: Given | None = None,
) -> Generator[Clip, None, Stretch]:
    """Yield rough frames as they are decoded, and return the finished ones.

    A take is decoded for each of `plans`, and the one that best follows its plan and meets `wish.future`
    is kept; the rough frames are the first take's. With a future, the result ends with its first
    frame: where that stands if `wish.travel` is set, else where the take ends.
    """
    frames = int(plan.frames_of(plans[0])) if wish.frames is None else wish.frames
    past = None if wish.past is None else _lead_in(wish.past)
    lead = LEAD_FRAMES if past else 0
    overlap = 0 if wish.future is None else min(OVERLAP, len(wish.future))
    end = lead + frames

    codes = networks.codes(with_momentum(past, 2 * STEP_FRAMES))[:LEAD_STEPS] if past else _no_codes(networks)
    decoded, shown = list(codes[:, None].expand(-1, len(plans), -1, -1)), lead
    noise = networks.noise(
        chance, len(plans), step_count(frames + overlap), len(networks.language.latent_mean)
    )
    decoding = decode_steps(
        networks.language,
        networks.tokenizer,
        _brief(networks, wish, plans),
        codes,
        noise,
        networks.call,
        given,
    )
    due = 0.0
    for new in decoding:
        decoded.append(new)
        settled = (len(decoded) - networks.tokenizer.lookahead) * STEP_FRAMES
        if shown + STEP_FRAMES < settled < end and time.monotonic() > due:
            yield _placed(networks.features(torch.stack(decoded, 1)[:1])[0], past)[shown:settled]
            shown, due = settled, time.monotonic() + PREVIEW_SECONDS

    features = networks.features(torch.stack(decoded, 1))[:, : end + overlap]
    takes = [_placed(take, past) for take in features]
    yield takes[0][shown:end]
    plans = plans.cpu()
    misses = [
        plan.rows_of(wanted - plan.plan_of(take[lead:end])[0])
        for wanted, take in zip(plans, takes, strict=True)
    ]
    best = int(np.argmin([_cost(miss, take, wish, end) for miss, take in zip(misses, takes, strict=True)]))

    expected = np.clip((features[best][:, humo.CONTACTS] - 0.35) / 0.3, 0, 1)
    contacts = np.maximum(expected, foot_contacts(takes[best]))
    free = (np.arange(len(contacts)) >= lead) & (np.arange(len(contacts)) < end)
    clip = hinged(takes[best] if given else _turned_as_planned(takes[best], misses[best], free))
    clip = _fitted(clip, contacts, past, wish, end)
    if past and wish.future:
        clip, contacts = with_needed_steps(clip, contacts, lead - 1, end)
    aloft = np.pad(_aloft(plans[best], frames), (lead, overlap), mode="edge")
    return Stretch(clean_up(clip, contacts, aloft, free), contacts)[lead : end + min(overlap, 1)]


def step_count(frames: int) -> int:
    return -(-frames // STEP_FRAMES)


def _no_codes(networks: Networks) -> torch.Tensor:
    return torch.zeros(
        0, PART_COUNT, networks.tokenizer.settings.layers, dtype=torch.long, device=networks.device
    )


def _lead_in(past: Clip) -> Clip:
    """The past's last frames; a short one is run back along its first speeds."""
    tail = past[-LEAD_FRAMES:]
    return (
        with_momentum(tail[::-1], LEAD_FRAMES - len(tail))[::-1] if len(tail) > 1 else held(tail, LEAD_FRAMES)
    )


def _brief(networks: Networks, wish: Wish, plans: torch.Tensor) -> Brief:
    sentence = networks.read(wish.prompt).sentence if has_words(wish.prompt) else plans.new_zeros(TEXT_WIDTH)
    goal = state_at(wish.future, at_end=False).to(plans.device)
    planned = ~part_flags(wish.unplanned).to(plans.device).expand(len(plans), -1)
    return Brief(plans, planned, sentence.expand(len(plans), -1), goal.expand(len(plans), -1))


def _placed(features: np.ndarray, past: Clip | None) -> Clip:
    clip = humo.decode(features)
    return placed(clip, origin_of(past, -1), len(past) - 1) if past else clip


def _cost(miss: torch.Tensor, take: Clip, wish: Wish, end: int) -> float:
    """`miss` is the plan less the take's own. Its peaks count for much: they are the kick or the punch."""
    cost = float(
        miss[: plan.KNOTS].square().mean().sqrt() + PEAK_WEIGHT * miss[plan.KNOTS :].square().mean().sqrt()
    )
    if wish.future is not None:
        anchored = wish.travel is not None and wish.past is not None
        pose = pose_distances(take[end:], wish.future[: len(take) - end])[0, 0]
        cost += MEETING_WEIGHT * (
            pose + 0.3 * anchored * np.linalg.norm(take.pelvis[end] - wish.future.pelvis[0])
        )
    return cost


def _turned_as_planned(take: Clip, miss: torch.Tensor, free: np.ndarray) -> Clip:
    """Small errors in turning speed add up, so the missing turn is made up while the body turns or travels."""
    missing = plan.net_turn(miss, int(free.sum()))
    missing = np.clip(np.sign(missing) * max(0, abs(missing) - TURN_SLACK), -MOST_TURN, MOST_TURN)
    moving = abs(smooth(steps(headings(take)), 5)) + np.linalg.norm(steps(take.pelvis)[:, ::2], axis=-1)
    pace = moving * smooth(free.astype(float), 3) * free
    return turned_along(take, missing * np.cumsum(pace) / max(pace.sum(), 2 * abs(missing), 1e-6))


def _fitted(clip: Clip, contacts: np.ndarray, past: Clip | None, wish: Wish, end: int) -> Clip:
    """The take with exactly the past's frames before it and the future's from frame `end`."""
    lead = len(past) if past else 0
    clip = steady_root(clip, contacts)
    clip = placed(clip, origin_of(past, -1), lead - 1) if past else placed(clip, WORLD)
    future = wish.future and wish.future[: len(clip) - end]
    if future and wish.travel is None:
        future = placed(future, origin_of(clip, end))
    elif future:
        clip = (
            steered(clip, lead - 1, end, origin_of(future), contacts)
            if past
            else placed(clip, origin_of(future), end)
        )
    if past:
        clip = led_from(clip, past, START_FADE)
    if future:
        kept = max(0, lead - 1)
        clip = concatenate([clip[:kept], led_into(clip[kept:], future, END_FADE)])
    return clip


def _aloft(chosen: torch.Tensor, frames: int) -> np.ndarray:
    """The frames that the plan means to be off the floor. A jump's lift is too short to count."""
    clearance = plan.clearance_of(plan.rows_of(chosen)[: plan.KNOTS]).numpy()
    high = np.interp(np.linspace(0, 1, frames), np.linspace(0, 1, plan.KNOTS), clearance) > ALOFT
    return running_max(high, 10)
