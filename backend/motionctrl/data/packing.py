"""The training set: a corpus labelled, widened and packed into tensors, so that batches are built on the device."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from motionctrl.core.clip import Clip
from motionctrl.core.files import replacing
from motionctrl.core.placement import headings
from motionctrl.data.corpus import read_corpus
from motionctrl.data.examples import Example, choose_examples
from motionctrl.data.labels import Source, label
from motionctrl.data.synthesis import Synthesis
from motionctrl.data.variations import varied
from motionctrl.model import humo, plan
from motionctrl.model.text import TextEncoder, sentence_vectors

KEPT_WORDS = 28  # word vectors a text; its sentence vector still covers all of it


@dataclass
class TrainingSet:
    """Frames lie end to end. Frame `f + len(features)` is the mirror image of frame `f`."""

    features: torch.Tensor  # (frames, 263), unmirrored only
    traits: torch.Tensor  # (2 * frames, 47)
    places: torch.Tensor  # (2 * frames, 3) x, z and heading
    clips: torch.Tensor  # (clips, 2) first and end frames, unmirrored only
    real_clips: torch.Tensor  # () how many clips come from the corpus; they are first
    windows: torch.Tensor  # (examples, 2) first and end frames
    bounds: torch.Tensor  # (examples, 2) those of the clip that it lies in
    text_ranges: torch.Tensor  # (examples, 2) its first text, and how many it has
    weights: torch.Tensor  # (examples)
    needs_start: torch.Tensor  # (examples)
    altered: torch.Tensor  # (examples)
    actions: torch.Tensor  # (examples) into `action_keys`, or -1
    words: torch.Tensor  # (all texts' words, 384)
    word_ranges: torch.Tensor  # (texts, 2) its first word, and how many it has
    sentences: torch.Tensor  # (texts, 384)
    action_keys: list[str]

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {
            field.name: getattr(self, field.name) for field in fields(self) if field.name != "action_keys"
        }

    def to(self, device: torch.device) -> TrainingSet:
        moved = {name: tensor.to(device) for name, tensor in self._tensors().items()}
        return TrainingSet(**moved, action_keys=self.action_keys)

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            save_file(self._tensors(), scratch, {"action_keys": json.dumps(self.action_keys)})

    @classmethod
    def load(cls, path: Path, device: torch.device) -> TrainingSet:
        with safe_open(path, "pt") as file:
            keys = json.loads(file.metadata()["action_keys"])
        return cls(**{name: tensor.to(device) for name, tensor in load_file(path).items()}, action_keys=keys)


def labelled_sources(corpus: Path, split: str) -> list[Source]:
    """Each take, then its mirror image."""
    sources = []
    for take in tqdm(read_corpus(corpus, split), desc=f"labelling {split}"):
        clip = take.read()
        for mirrored in (False, True):
            sources.append(
                Source(take.name, clip.mirrored() if mirrored else clip, take.title, take.captions, mirrored)
            )
            label(sources[-1])
    return sources


def pack_corpus(
    corpus: Path, split: str, device: torch.device, variations: int = 0, rounds: int = 1
) -> TrainingSet:
    """Each round makes its own synthetic clips, if the split is `train`, and its own variations."""
    takes = labelled_sources(corpus, split)
    sources, examples = takes.copy(), []
    for seed in range(rounds):
        own = [replace(take, labels=take.labels.copy()) for take in takes]  # synthesis drops some labels
        own += Synthesis(own, seed=seed).run() if split == "train" else []
        chosen = choose_examples(own)
        for source, example in list(varied(own, chosen, variations, seed)):
            chosen.append(replace(example, source=len(own)))
            own.append(source)
        earlier = len(sources) - len(takes)
        examples += [
            replace(each, source=each.source + earlier * (each.source >= len(takes))) for each in chosen
        ]
        sources += own[len(takes) :]
    return pack(sources, device, examples)


def pack(sources: list[Source], device: torch.device, examples: list[Example]) -> TrainingSet:
    unmirrored = [source.clip for source in sources if not source.mirrored]
    ends = np.cumsum([len(clip) for clip in unmirrored])
    clips = np.stack([ends - [len(clip) for clip in unmirrored], ends], axis=1)
    mirrored = np.array([source.mirrored for source in sources])
    bounds = clips[np.cumsum(~mirrored) - 1] + ends[-1] * mirrored[:, None]
    features, traits, places = zip(*map(_measured, tqdm(unmirrored, desc="packing")), strict=True)

    texts: list[str] = []
    first_text = {}
    for group in dict.fromkeys(example.texts for example in examples):
        first_text[group] = len(texts)
        texts += group
    keys = sorted({example.action for example in examples if example.action})
    example_bounds = torch.from_numpy(bounds[[example.source for example in examples]])
    all_traits, all_places = torch.cat(traits), torch.cat(places)
    words, word_ranges, sentences = _encode_texts(texts, device)
    return TrainingSet(
        features=torch.cat(features),
        traits=torch.cat([all_traits, plan.mirror_traits(all_traits)]),
        places=torch.cat([all_places, all_places * torch.tensor([-1, 1, -1])]),
        clips=torch.from_numpy(clips),
        real_clips=torch.tensor(int(mirrored.sum())),
        windows=torch.tensor([example.window for example in examples]) + example_bounds[:, :1],
        bounds=example_bounds,
        text_ranges=torch.tensor([(first_text[example.texts], len(example.texts)) for example in examples]),
        weights=torch.tensor([example.weight for example in examples]),
        needs_start=torch.tensor([example.needs_start for example in examples]),
        altered=torch.tensor([example.altered for example in examples]),
        actions=torch.tensor([keys.index(example.action) if example.action else -1 for example in examples]),
        words=words,
        word_ranges=word_ranges,
        sentences=sentences,
        action_keys=keys,
    )


def _measured(clip: Clip) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Its features, traits and places."""
    clip = clip[:]  # a view, so that the source keeps no cached poses
    places = np.column_stack([clip.pelvis[:, ::2], headings(clip)])
    return (
        torch.from_numpy(humo.encode(clip)).half(),
        plan.traits(clip).half(),
        torch.from_numpy(places).float(),
    )


def _encode_texts(texts: list[str], device: torch.device) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    whole = TextEncoder(device).words_of(texts)
    kept = [words[:KEPT_WORDS] for words in whole]
    counts = torch.tensor([len(words) for words in kept])
    sentences = torch.stack([sentence_vectors(words.float()).half() for words in whole])
    return torch.cat(kept), torch.stack([counts.cumsum(0) - counts, counts], dim=1), sentences
