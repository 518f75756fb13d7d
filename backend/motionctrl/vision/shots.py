"""The projector's training set: windows of a corpus, filmed and encoded once, and kept on disk in reels.

Nothing in it depends on the tokenizer or the language model, so it outlasts them.
"""

import json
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
from motionctrl.vision.filming import filmed
from motionctrl.vision.glimpses import LONGEST, MOMENTS

REEL = 100  # shots in a file; `val` has one
NAMED_SHARE, PHOTO_SHARE = 0.85, 0.12
BASIS_FILE = "basis.safetensors"

Label = tuple[str, bool] | None  # an action's key, and whether the shot is its mirror image


@dataclass(frozen=True)
class Shots:
    columns: dict[str, torch.Tensor]  # a row a shot
    labels: list[Label]


def film_shots(
    folder: Path,
    sets: Callable[[], tuple[TrainingSet, TrainingSet]],
    count: int,
    photos: Sequence[Image.Image],
    device: torch.device,
) -> tuple[Basis, Shots, Shots]:
    """At least `count` shots of the train set, and a few of val. Only reels that the folder lacks are filmed."""
    size = min(count, REEL)
    names = [f"train-{number:04}" for number in range(-(-count // size))]
    reels = {folder / f"{name}.safetensors": seed for seed, name in enumerate(["val", *names])}
    samplers = cache(lambda: [WindowSampler(data) for data in sets()])
    encoder = cache(lambda: PictureEncoder(device))
    if not (folder / BASIS_FILE).exists():
        clips = [clip[:1] for clip, _ in _drawn(samplers()[0], 3 * size, 0)]
        chance = np.random.default_rng(0)
        crops = [filmed(clip, photos, chance)[0].crops for clip in clips]
        basis = Basis.of(torch.cat([encoder().patches(crop, POOLED_SIZE) for crop in crops]))
        _save(vars(basis), folder / BASIS_FILE, [])
    basis = Basis(**_load([folder / BASIS_FILE]).columns)
    for path in tqdm([path for path in reels if not path.exists()], desc="filming", unit="reel"):
        drawn, chance = (
            _drawn(samplers()[reels[path] == 0], size, reels[path]),
            np.random.default_rng(reels[path]),
        )
        rows = [_shot(clip, photos, chance, encoder(), basis) for clip, _ in drawn]
        columns = {name: torch.stack([row[name].cpu() for row in rows]) for name in rows[0]}
        _save(columns, path, [label for _, label in drawn])
    val, *train = reels
    return basis, _load(train), _load([val])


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


def _shot(
    clip: Clip,
    photos: Sequence[Image.Image],
    chance: np.random.Generator,
    encoder: PictureEncoder,
    basis: Basis,
) -> dict[str, torch.Tensor]:
    glimpses, landmarks = filmed(clip, photos, chance)
    clip = clip if len(clip) > 1 else held(clip, PHOTO_FRAMES)
    padded = torch.arange(LONGEST).clamp(max=len(clip) - 1)
    return encoder(glimpses, basis) | {
        "frames": torch.tensor(len(clip)),
        "landmarks": torch.from_numpy(landmarks).half().expand(MOMENTS, -1, -1),
        "motion": torch.from_numpy(humo.encode(clip))[padded].half(),
        "traits": plan.traits(clip)[padded].half(),
    }


def _save(columns: dict[str, torch.Tensor], path: Path, labels: list[Label]) -> None:
    with replacing(path) as scratch:
        save_file(columns, scratch, {"labels": json.dumps(labels)})


def _load(paths: list[Path]) -> Shots:
    reels, labels = [], []
    for path in paths:
        try:
            with safe_open(path, "pt") as file:
                labels += json.loads(file.metadata()["labels"])
            reels.append(load_file(path))
        except (OSError, SafetensorError) as error:
            raise MotionCtrlError(f"Cannot load {path}; delete it, and it is filmed again.") from error
    return Shots({name: torch.cat([reel[name] for reel in reels]) for name in reels[0]}, labels)
