"""Reading a corpus folder: `clips.tsv`, `captions.jsonl` and `motions/CLIP.npz`."""

import csv
import json
from collections import defaultdict
from dataclasses import dataclass
from numbers import Real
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
    rows, captions = read_rows(folder)[1], defaultdict(list)
    for line in read_captions(folder):
        span = round(line["start"] * MODEL_FPS), round(line["end"] * MODEL_FPS)
        captions[line["clip"]].append(Caption(*span, line["kind"], line["text"]))
    takes = [
        Take(row["clip"], row["title"], motion_path(folder, row["clip"]), captions[row["clip"]])
        for row in rows
        if split in (None, row["split"])
    ]
    if not takes:
        raise MotionCtrlError(f"{folder} has no clips" + (f" in the split '{split}'." if split else "."))
    return takes


def motion_path(folder: Path, name: str) -> Path:
    return folder / "motions" / f"{name}.npz"


def read_rows(folder: Path) -> tuple[list[str], list[dict[str, str]]]:
    """The columns and the rows of clips.tsv."""
    try:
        with (folder / "clips.tsv").open(encoding="utf-8-sig", newline="") as file:
            table = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
            columns, rows = list(table.fieldnames or ()), list(table)
    except (OSError, ValueError, csv.Error) as error:
        raise MotionCtrlError(f"{folder} is not a corpus: cannot read its clips.tsv.") from error
    if not {"clip", "split", "title"} <= set(columns):
        raise MotionCtrlError(f"{folder} is not a corpus: its clips.tsv lacks clip, split or title.")
    return columns, rows


def read_captions(folder: Path) -> list[dict]:
    if not (path := folder / "captions.jsonl").exists():
        raise MotionCtrlError(f"{folder} is not a corpus: it has no {path.name}.")
    return read_lines(path, clip=str, start=Real, end=Real, kind=str, text=str)


def read_lines(path: Path, **fields: type) -> list[dict]:
    """A JSON Lines file that may not be there yet. Each line must have the `fields`, of those types."""
    try:
        texts = path.read_text(encoding="utf-8-sig").split("\n") if path.exists() else []
    except (OSError, ValueError) as error:
        raise MotionCtrlError(f"Cannot read {path} as UTF-8 text.") from error
    lines = []
    for number, text in enumerate(texts, start=1):
        if text.strip():
            try:
                lines.append(line := json.loads(text, parse_constant=str))
            except (ValueError, RecursionError) as error:
                raise MotionCtrlError(f"Line {number} of {path} is not JSON.") from error
            for name, kind in fields.items():
                if not (isinstance(line, dict) and isinstance(line.get(name), kind)):
                    raise MotionCtrlError(f"Line {number} of {path} has a bad or missing field, '{name}'.")
    return lines
