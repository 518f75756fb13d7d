"""The projector's training set: windows of a corpus, filmed and encoded once, and kept on disk in reels.

A picture is dear to encode, so there are many more *sketches*: shots that have only their landmarks.
Nothing here depends on the tokenizer or the language model, so it outlasts them.
"""

import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from motionctrl.core.clip import Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import replacing
from motionctrl.core.media import PHOTO_FRAMES
from motionctrl.core.seams import held
from motionctrl.data.packing import TrainingSet
from motionctrl.model import humo, plan
from motionctrl.training.windows import WindowSampler
from motionctrl.vision.encoder import POOLED_SIZE, Basis, PictureEncoder
from motionctrl.vision.filming import Staging, filmed, staged
from motionctrl.vision.glimpses import LONGEST, MOMENTS, framing

REEL = 100  # shots in a file; `val` has one
SKETCHES_A_SHOT = 10
NAMED_SHARE, PHOTO_SHARE = 0.85, 0.12
BASIS_FILE = "basis.safetensors"

Label = tuple[str, bool] | None  # an action's key, and whether the shot is its mirror image


@dataclass(frozen=True)
class Shots:
    columns: dict[str, torch.Tensor]  # a row a shot
    labels: list[Label]


@dataclass(frozen=True)
class Reels:
    basis: Basis
    shots: Shots
    sketches: Shots
    val: Shots


def film_shots(
    folder: Path,
    sets: Callable[[], tuple[TrainingSet, TrainingSet]],
    count: int,
    photos: Sequence[Image.Image],
    device: torch.device,
) -> Reels:
    """At least `count` shots of the train set, and a few of val. Only reels that the folder lacks are filmed."""
    size = min(count, REEL)
    samplers = cache(lambda: dict(zip(("train", "val"), map(WindowSampler, sets()), strict=True)))
    encoder = cache(lambda: PictureEncoder(device))
    if not (folder / BASIS_FILE).exists():
        chance = np.random.default_rng(0)
        stills = [staged(clip[:1], chance) for clip, _ in _drawn(samplers()["train"], 3 * size, 0)]
        patches = [encoder().patches(filmed(still, photos, chance), POOLED_SIZE) for still in stills]
        _save(vars(Basis.of(torch.cat(patches))), folder / BASIS_FILE, [])
    basis = Basis(**_load([folder / BASIS_FILE]).columns)

    def reel(split: str, number: int, sketched: bool = False) -> Path:
        path = folder / f"{'sketches' if sketched else split}-{number:04}.safetensors"
        if not path.exists():
            chance, rows = np.random.default_rng(seed := zlib.crc32(path.name.encode())), []
            drawn = _drawn(samplers()[split], size * (SKETCHES_A_SHOT if sketched else 1), seed)
            for clip, _ in drawn:
                staging = staged(clip, chance)
                seen = {} if sketched else encoder()(filmed(staging, photos, chance), basis)
                rows.append(_sketch(clip, staging) | seen)
            columns = {name: torch.stack([row[name].cpu() for row in rows]) for name in rows[0]}
            _save(columns, path, [label for _, label in drawn])
        return path

    val, numbers = reel("val", 0), tqdm(range(-(-count // size)), desc="filming", unit="reel")
    shots, sketches = zip(*((reel("train", n), reel("train", n, True)) for n in numbers), strict=True)
    return Reels(basis, _load(shots), _load(sketches), _load([val]))


def _drawn(sampler: WindowSampler, count: int, seed: int) -> list[tuple[Clip, Label]]:
    """Windows as the language model learns to name them. Some are cut to one frame, as a photo."""
    torch.manual_seed(seed)
    data, windows = sampler.data, sampler.draw(count, NAMED_SHARE, named=True)
    flipped, drawn = sampler.flip(windows), []
    photos = sampler.chance(count, PHOTO_SHARE) | (windows.lengths < MOMENTS)
    starts = windows.starts + photos * sampler.below(windows.lengths)
    lengths = torch.where(photos, 1, windows.lengths.clamp(max=LONGEST))
    named = windows.captioned & (lengths == windows.lengths)
    for start, length, example, is_named, flip in zip(
        *(column.tolist() for column in (starts, lengths, windows.examples, named, flipped)), strict=True
    ):
        mirrored, first = divmod(start, len(data.features))
        clip = humo.decode(data.features[first : first + length].float().cpu().numpy())
        label = (data.action_keys[data.actions[example]], flip) if is_named else None
        drawn.append((clip.mirrored() if mirrored else clip, label))
    return drawn


def _sketch(clip: Clip, staging: Staging) -> dict[str, torch.Tensor]:
    clip = clip if len(clip) > 1 else held(clip, PHOTO_FRAMES)
    padded = torch.arange(LONGEST).clamp(max=len(clip) - 1)
    return {
        "framing": torch.from_numpy(framing(staging.boxes)),
        "frames": torch.tensor(len(clip)),
        "landmarks": torch.from_numpy(staging.landmarks).half().expand(MOMENTS, -1, -1),
        "motion": torch.from_numpy(humo.encode(clip))[padded].half(),
        "traits": plan.traits(clip)[padded].half(),
    }


def _save(columns: dict[str, torch.Tensor], path: Path, labels: list[Label]) -> None:
    with replacing(path) as scratch:
        save_file(columns, scratch, {"labels": json.dumps(labels)})


def _load(paths: Sequence[Path]) -> Shots:
    reels, labels = [], []
    for path in paths:
        try:
            with safe_open(path, "pt") as file:
                labels += json.loads(file.metadata()["labels"])
            reels.append(load_file(path))
        except (OSError, SafetensorError) as error:
            raise MotionCtrlError(f"Cannot load {path}; delete it, and it is filmed again.") from error
    return Shots({name: torch.cat([reel[name] for reel in reels]) for name in reels[0]}, labels)
