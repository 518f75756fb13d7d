"""Redoing some parts of a clip while the others stay exactly as they are."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np
import torch

from motionctrl.core import rotations as rot
from motionctrl.core.blending import mix
from motionctrl.core.cleanup import lift_hands, without_flips
from motionctrl.core.clip import MODEL_FPS, Clip, concatenate
from motionctrl.core.contacts import foot_contacts
from motionctrl.core.parts import ARMS, LEGS, WHOLE_BODY, owned_joints
from motionctrl.core.placement import headings
from motionctrl.core.planting import plant_feet
from motionctrl.core.requests import has_words
from motionctrl.core.seams import with_momentum
from motionctrl.core.signals import ease
from motionctrl.directing.acting import STRETCH_FRAMES, TAKES, act, even_lengths
from motionctrl.directing.bridging import model_intervals, tail_of
from motionctrl.directing.performing import LEAD_FRAMES, perform, step_count
from motionctrl.directing.planning import Wish, part_flags, wish_for_parts
from motionctrl.directing.progress import finish
from motionctrl.model import plan
from motionctrl.model.decoding import Given
from motionctrl.model.humo import PELVIS_CHILDREN
from motionctrl.model.networks import Networks
from motionctrl.model.prq import STEP_FRAMES

MOST_SHORTFALL = 0.3
FADE_IN, FADE_OUT = 0.3, 0.45  # s at the ends of a range, in which the part leaves and rejoins its old motion


def redo_parts(
    networks: Networks,
    wish: Wish,
    clip: Clip,
    first: int,
    last: int,
    parts: tuple[str, ...],
    chance: np.random.Generator,
) -> Generator[Clip, None, Clip]:
    """Frames `first` to `last` of the clip, with new motion for `parts`, which do not own the root.

    The action is first made on a free body, as a model. The parts are then decoded to fit the real
    body; where that waters the action down, as a still body does a kick, the model's own are kept.
    """
    old = clip[first:last]
    original = old.retimed(model_intervals(len(old) - 1, clip.fps) + 1, MODEL_FPS)
    past = tail_of(clip[: first + 1])[:-1] or None
    model = None
    if has_words(wish.prompt):
        own, mirrored = wish_for_parts(networks, wish.prompt, parts, wish.left_handed)
        alone = finish(act(networks, replace(own, frames=len(original)), chance)).clip
        model = _with_parts_of(original, alone.mirrored() if mirrored else alone, parts)
    new = yield from _fitted(networks, wish, original, model, past, parts, chance)
    if model is not None and _shortfall(new, model, parts) > MOST_SHORTFALL:
        new = model
    everywhere = np.ones(len(new), bool)
    new = lift_hands(without_flips(new, everywhere), everywhere, tuple(arm for arm in ARMS if arm in parts))
    new = plant_feet(
        new, foot_contacts(new), everywhere, tuple(leg for leg in LEGS if leg in parts), may_crouch=False
    )
    time = np.arange(1, len(old) + 1) / clip.fps
    fades = [min(fade, old.seconds / 3) for fade in (FADE_IN, FADE_OUT)]
    share = (ease(time / fades[0]) if first else 1) * (
        ease(time[::-1] / fades[1]) if last < len(clip) else np.ones(len(old))
    )
    return mix(old, new.retimed(len(old), clip.fps), share, owned_joints(parts))


def _fitted(
    networks: Networks,
    wish: Wish,
    body: Clip,
    model: Clip | None,
    past: Clip | None,
    parts: tuple[str, ...],
    chance: np.random.Generator,
) -> Generator[Clip, None, Clip]:
    """Decode only the parts' tokens beside the body's own, along the plan of `model` if there is one."""
    pieces, start = [], 0
    for frames in even_lengths(len(body), STRETCH_FRAMES):
        span = slice(start, start + frames)
        piece = replace(wish, frames=frames, past=past, unplanned=() if model else parts)
        plans = plan.plan_of((model or body)[span]).repeat(TAKES if model else 1, 1).to(networks.device)
        made = yield from perform(networks, piece, plans, chance, _given(networks, body[span], past, parts))
        pieces.append(_with_parts_of(body[span], made.clip, parts))
        past, start = concatenate([past, pieces[-1]] if past else pieces[-1:])[-LEAD_FRAMES:], span.stop
    return concatenate(pieces)


def _shortfall(new: Clip, model: Clip, parts: tuple[str, ...]) -> float:
    """How far the parts' peaks of reach and speed fall short of the model's, in the plan's units."""
    miss = plan.rows_of(plan.plan_of(model) - plan.plan_of(new))[0][:, plan.traits_of(part_flags(parts))]
    return float(torch.maximum(miss[plan.HIGHEST], -miss[plan.LOWEST]).clamp(min=0).square().mean().sqrt())


def with_legs_of(old: Clip, new: Clip, parts: tuple[str, ...]) -> Clip:
    """`new`, which redid the root, with the joints that `parts` do not own put back."""
    kept = owned_joints(part for part in WHOLE_BODY if part not in parts)
    rotations = new.rotations.copy()
    rotations[:, kept] = old.rotations[:, kept]
    return Clip(rotations, new.pelvis, new.fps)


def _given(networks: Networks, body: Clip, past: Clip | None, parts: tuple[str, ...]) -> Given | None:
    """The other parts' codes. They all carry the spine, so none can be kept when the torso is redone."""
    if "torso" in parts:
        return None
    lead = past[len(past) % STEP_FRAMES :] if past else body[:0]
    codes = networks.codes(with_momentum(concatenate([lead, body]), 2 * STEP_FRAMES))[
        len(lead) // STEP_FRAMES :
    ]
    return Given(codes[: step_count(len(body))], ~part_flags(parts).to(codes.device))


def _with_parts_of(body: Clip, new: Clip, parts: tuple[str, ...]) -> Clip:
    """The hips and the spine keep their new direction against the heading, whatever the old pelvis's tilt."""
    joints = owned_joints(parts)
    pelvis = rot.multiply(rot.about_y(headings(body) - headings(new)), new.rotations[:, 0])
    rotations = new.rotations.copy()
    rotations[:, PELVIS_CHILDREN] = rot.multiply(
        rot.multiply(rot.invert(body.rotations[:, 0]), pelvis)[:, None], rotations[:, PELVIS_CHILDREN]
    )
    return mix(body, Clip(rotations, body.pelvis), np.ones(len(body)), joints)
