"""The language model watches a span of footage, and names it or performs it. Tracking only aims the crops."""

from functools import lru_cache

import numpy as np
import torch

from motionctrl.capture.footage import pictures_at
from motionctrl.capture.people import Span
from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.media import PHOTO_FRAMES
from motionctrl.core.placement import placed
from motionctrl.core.requests import Description
from motionctrl.directing.acting import TAKES, even_lengths
from motionctrl.directing.naming import describe
from motionctrl.directing.performing import Stretch, joined, perform, step_count
from motionctrl.directing.planning import Wish
from motionctrl.directing.progress import finish
from motionctrl.engine import MotionCtrl
from motionctrl.model.decoding import write_name
from motionctrl.model.language import naming_steps
from motionctrl.model.networks import Networks
from motionctrl.model.plan import frames_of
from motionctrl.vision.encoder import PictureEncoder
from motionctrl.vision.glimpses import LONGEST, boxes_around, cropped, framing, moments
from motionctrl.vision.projector import Projected, Projector

_encoder = lru_cache(maxsize=1)(PictureEncoder)


@torch.inference_mode()
def performed(engine: MotionCtrl, span: Span, seed: int) -> Clip:
    """Motion like the span's, and as long. A photo gives one frame."""
    return _performed(engine.networks, _watched(engine, span), seed, span.is_photo)


@torch.inference_mode()
def described(engine: MotionCtrl, span: Span) -> Description:
    """The name is written straight from the pictures. The other levels are read from the model's performance."""
    networks, stretches = engine.networks, _watched(engine, span)
    names = [_name(networks, seen) for seen in stretches]
    return describe(networks, _performed(networks, stretches, 0, span.is_photo), names)


def _watched(engine: MotionCtrl, span: Span) -> list[Projected]:
    projector = Projector.serving(engine.networks.language, engine.weights).to(engine.device)
    lengths = even_lengths(span.frames, LONGEST)
    starts, sighted = np.cumsum([0, *lengths[:-1]]), np.array(list(span.sightings))
    wanted = [
        span.start + (start + moments(length)) / MODEL_FPS
        for start, length in zip(starts, lengths, strict=True)
    ]
    times = [sighted[abs(sighted - each[:, None]).argmin(1)] for each in wanted]
    pictures, stretches = pictures_at(span.footage, np.concatenate(times)), []
    for own, length in zip(times, lengths, strict=True):
        boxes = boxes_around(np.array([span.sightings[time].pixels for time in own]))
        features = _encoder(engine.device)(
            [cropped(next(pictures), box) for box in boxes], projector.spotter.basis
        )
        features["framing"] = engine.networks.tensor(framing(boxes))
        frames = torch.tensor([PHOTO_FRAMES if span.is_photo else length], device=engine.device)
        stretches.append(projector(**{name: row[None] for name, row in features.items()}, frames=frames))
    return stretches


def _name(networks: Networks, seen: Projected) -> str:
    """The steps that naming does not read are left empty."""
    frames = frames_of(seen.plans)
    vectors = seen.vectors.new_zeros(step_count(int(frames)), seen.vectors.shape[-1])
    vectors[naming_steps(frames)] = seen.vectors
    return write_name(networks.language, networks.language.to_latents(vectors), seen.plans, networks.call)


def _performed(networks: Networks, stretches: list[Projected], seed: int, is_photo: bool) -> Clip:
    chance = np.random.default_rng(seed)
    done: list[Stretch] = []
    for seen in stretches:
        wish = Wish(past=done[-1].clip if done else None)
        done.append(finish(perform(networks, wish, seen.plans.repeat(TAKES, 1), chance)))
    clip = joined(done).clip
    return placed(clip[PHOTO_FRAMES // 2 :][:1]) if is_photo else clip
