"""Reading a corpus folder: `clips.tsv`, `captions.jsonl` and `motions/CLIP.npz`."""

import csv
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from motionctrl.core.amass import read_amass
from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.errors import MotionCtrlError

SHORTEST_CAPTIONED = 1.0  # s


@dataclass(frozen=True)
class Caption:
    """A text for frames `start` to `end` of a clip, the end excluded."""

    start: int
    end: int
    kind: str
    text: str


@dataclass(frozen=True)
class Take:
    name: str
    title: str
    path: Path
    captions: list[Caption]

    def read(self) -> Clip:
        return read_amass(self.path).resampled(MODEL_FPS)


@dataclass(frozen=True)
class CaptionedClip:
    """A span of a take, and all that people wrote about it."""

    take: str
    clip: Clip
    texts: list[str]


def captioned_clips(folder: Path, split: str) -> list[CaptionedClip]:
    found = []
    for take in read_corpus(folder, split):
        spans = defaultdict(list)
        for caption in take.captions:
            if caption.kind == "human":
                spans[caption.start, caption.end].append(caption.text)
        if spans:
            clip = take.read()
            found += [CaptionedClip(take.name, clip[a:z], texts) for (a, z), texts in spans.items()]
    if not (found := [item for item in found if item.clip.seconds >= SHORTEST_CAPTIONED]):
        raise MotionCtrlError(f"{folder} has no human captions in the split '{split}'.")
    return found


def read_corpus(folder: Path, split: str | None) -> list[Take]:
    """With no `split`, every take."""
    try:
        captions = defaultdict(list)
        with (folder / "captions.jsonl").open(encoding="utf-8-sig") as lines:
            for row in map(json.loads, filter(str.strip, lines)):
                span = round(row["start"] * MODEL_FPS), round(row["end"] * MODEL_FPS)
                captions[row["clip"]].append(Caption(*span, row["kind"], row["text"]))
        with (folder / "clips.tsv").open(encoding="utf-8-sig", newline="") as table:
            takes = [
                Take(
                    row["clip"],
                    row["title"],
                    folder / "motions" / f"{row['clip']}.npz",
                    captions[row["clip"]],
                )
                for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
                if split in (None, row["split"])
            ]
    except OSError as error:
        raise MotionCtrlError(f"{folder} is not a corpus: cannot read {error.filename}.") from error
    except (KeyError, ValueError) as error:
        raise MotionCtrlError(
            f"{folder} is not a corpus: a table has a bad or missing field ({error})."
        ) from error
    if not takes:
        raise MotionCtrlError(f"{folder} has no clips" + (f" in the split '{split}'." if split else "."))
    return takes
