"""Playing one plan: decoding it, meeting the motion before and after, and cleaning up."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
import torch

from motionctrl.core.cleanup import clean_up
from motionctrl.core.clip import Clip, concatenate
from motionctrl.core.contacts import foot_contacts
from motionctrl.core.likeness import pose_distances
from motionctrl.core.placement import WORLD, origin_of, placed
from motionctrl.core.planting import steady_root
from motionctrl.core.requests import has_words
from motionctrl.core.seams import held, led_from, led_into, steered, with_momentum
from motionctrl.core.signals import running_max
from motionctrl.directing.planning import Wish, state_at
from motionctrl.model import humo, plan
from motionctrl.model.decoding import LEAD_STEPS, Given, decode_steps
from motionctrl.model.language import Brief
from motionctrl.model.networks import Networks
from motionctrl.model.parts import PART_COUNT
from motionctrl.model.prq import STEP_FRAMES
from motionctrl.model.text import TEXT_WIDTH

LEAD_FRAMES = LEAD_STEPS * STEP_FRAMES
OVERLAP = 2  # frames of a future that the new motion is matched to
PREVIEW_STEPS = 8
START_FADE, END_FADE = 0.5, 1.0  # s over which a miss at a seam is spread
ALOFT = 0.13  # m; a plan that stays this far over the floor means to


@dataclass
class Stretch:
    """Finished frames, and which of the feet's four points each one plants."""

    clip: Clip
    contacts: np.ndarray

    def __getitem__(self, frames: slice) -> "Stretch":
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

    Each of `plans` is decoded, and the take that best meets `wish.future` is kept. The result then ends
    with the future's first frame: where that stands if `wish.travel` is set, else where the take ends.
    """
    frames = int(plan.frames_of(plans[0])) if wish.frames is None else wish.frames
    past = None if wish.past is None else _lead_in(wish.past)
    lead = LEAD_FRAMES if past else 0
    overlap = 0 if wish.future is None else min(OVERLAP, len(wish.future))
    steps = step_count(frames + overlap)

    codes = networks.codes(with_momentum(past, 2 * STEP_FRAMES))[:LEAD_STEPS] if past else _no_codes(networks)
    decoded, shown = list(codes[:, None].expand(-1, len(plans), -1, -1)), lead
    noise = networks.noise(chance, len(plans), steps, len(networks.language.latent_mean))
    for step, new in enumerate(
        decode_steps(
            networks.language, networks.tokenizer, _brief(networks, wish, plans), codes, noise, given
        )
    ):
        decoded.append(new)
        settled = (len(decoded) - networks.tokenizer.lookahead) * STEP_FRAMES
        if (
            step % PREVIEW_STEPS == networks.tokenizer.lookahead + 1
            and len(plans) == 1
            and settled < lead + frames
        ):
            yield _placed(networks.features(torch.stack(decoded, 1))[0], past)[shown:settled]
            shown = settled

    features = networks.features(torch.stack(decoded, 1))[:, : lead + frames + overlap]
    takes = [_placed(take, past) for take in features]
    best = 0 if wish.future is None else int(np.argmin([_miss(take, wish, lead + frames) for take in takes]))
    yield takes[best][shown : lead + frames]
    contacts = np.maximum(
        np.clip((features[best][:, humo.CONTACTS] - 0.35) / 0.3, 0, 1), foot_contacts(takes[best])
    )
    free = (np.arange(len(contacts)) >= lead) & (np.arange(len(contacts)) < lead + frames)
    clip = _fitted(takes[best], contacts, past, wish, lead + frames)
    aloft = np.pad(_aloft(plans[best], frames), (lead, overlap), mode="edge")
    return Stretch(clean_up(clip, contacts, aloft, free), contacts)[lead : lead + frames + min(overlap, 1)]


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
    planned = plans.new_ones(len(plans), PART_COUNT, dtype=torch.bool)
    return Brief(plans, planned, sentence.expand(len(plans), -1), goal.expand(len(plans), -1))


def _placed(features: np.ndarray, past: Clip | None) -> Clip:
    clip = humo.decode(features)
    return placed(clip, origin_of(past, -1), len(past) - 1) if past else clip


def _miss(take: Clip, wish: Wish, end: int) -> float:
    assert wish.future is not None
    pose = pose_distances(take[end:], wish.future[: len(take) - end])[0, 0]
    anchored = wish.travel is not None and wish.past is not None
    return float(pose + 0.3 * anchored * np.linalg.norm(take.pelvis[end] - wish.future.pelvis[0]))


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
    clearance = plan.clearance_of(plan.rows_of(chosen)[: plan.KNOTS]).cpu().numpy()
    high = np.interp(np.linspace(0, 1, frames), np.linspace(0, 1, plan.KNOTS), clearance) > ALOFT
    return running_max(high, 10)
