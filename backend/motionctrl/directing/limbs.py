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
from motionctrl.core.seams import with_momentum
from motionctrl.core.signals import ease
from motionctrl.directing.acting import STRETCH_FRAMES, even_lengths
from motionctrl.directing.bridging import model_intervals, tail_of
from motionctrl.directing.performing import LEAD_FRAMES, perform, step_count
from motionctrl.directing.planning import Wish, with_parts
from motionctrl.model import plan
from motionctrl.model.decoding import Given
from motionctrl.model.humo import PELVIS_CHILDREN
from motionctrl.model.networks import Networks
from motionctrl.model.prq import STEP_FRAMES

FADE_IN, FADE_OUT = 0.2, 0.45  # s at the ends of a range, in which the part leaves and rejoins its old motion


def redo_parts(
    networks: Networks,
    wish: Wish,
    clip: Clip,
    first: int,
    last: int,
    parts: tuple[str, ...],
    chance: np.random.Generator,
) -> Generator[Clip, None, Clip]:
    """Frames `first` to `last` of the clip, with new motion for `parts`, which do not own the root."""
    old = clip[first:last]
    original = old.retimed(model_intervals(len(old) - 1, clip.fps) + 1, MODEL_FPS)
    past = tail_of(clip[: first + 1])[:-1] or None
    pieces, start = [], 0
    for frames in even_lengths(len(original), STRETCH_FRAMES):
        piece = Wish(parts={parts: wish.prompt}, left_handed=wish.left_handed, frames=frames, past=past)
        body = original[start : start + frames]
        plans = with_parts(networks, plan.plan_of(body).to(networks.device), piece, chance)
        made = yield from perform(
            networks, replace(piece, prompt=wish.prompt), plans, chance, _given(networks, body, past, parts)
        )
        pieces.append(_with_parts_of(body, made.clip, parts))
        past, start = concatenate([past, pieces[-1]] if past else pieces[-1:])[-LEAD_FRAMES:], start + frames

    new = concatenate(pieces)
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
    return Given(
        codes[: step_count(len(body))],
        torch.tensor([part not in parts for part in WHOLE_BODY], device=codes.device),
    )


def _with_parts_of(body: Clip, new: Clip, parts: tuple[str, ...]) -> Clip:
    """The hips and the spine keep their new direction against the heading, whatever the old pelvis's tilt."""
    joints = owned_joints(parts)
    pelvis = rot.multiply(rot.about_y(headings(body) - headings(new)), new.rotations[:, 0])
    rotations = new.rotations.copy()
    rotations[:, PELVIS_CHILDREN] = rot.multiply(
        rot.multiply(rot.invert(body.rotations[:, 0]), pelvis)[:, None], rotations[:, PELVIS_CHILDREN]
    )
    return mix(body, Clip(rotations, body.pelvis), np.ones(len(body)), joints)
