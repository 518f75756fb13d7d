"""Adding to a corpus folder. Tables only ever grow, by whole lines, so a kill or a hand edit loses nothing."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from motionctrl.core.amass import read_amass, write_amass
from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import replacing
from motionctrl.core.names import clean_name
from motionctrl.core.requests import Description
from motionctrl.data.corpus import motion_path, read_captions, read_lines, read_rows
from motionctrl.importing.tidying import is_copy, signature_of

COLUMNS = ("clip", "split", "frames", "title", "source")
VAL_EVERY = 20  # takes


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / "clips.tsv").exists():
            with replacing(folder / "clips.tsv") as scratch:
                scratch.write_text("\t".join(COLUMNS) + "\n", encoding="utf-8")
        self._append("captions.jsonl", [])
        self.columns, rows = read_rows(folder)
        self.names = {row["clip"].casefold() for row in rows}
        self.said = {(line["clip"], line["text"], line["start"]) for line in read_captions(folder)}
        self.files = {
            line["sha256"]: line["clips"]
            for line in read_lines(folder / "sources.jsonl", sha256=str, clips=list)
        }
        self.signature = lru_cache(maxsize=None)(lambda name: signature_of(self._read(name)))
        self.by_length: dict[int, list[str]] = defaultdict(list)
        for row in rows:
            frames = row.get("frames", "")
            self.by_length[int(frames) if frames.isdecimal() else len(self._read(row["clip"]))].append(
                row["clip"]
            )

    def copy_of(self, clip: Clip) -> str | None:
        own, near = (
            signature_of(clip),
            (name for extra in (0, 1, -1) for name in self.by_length[len(clip) + extra]),
        )
        return next((name for name in near if is_copy(own, self.signature(name))), None)

    def add(self, stem: str, clip: Clip, title: str, source: str, take: str, description: Description) -> str:
        """Its name. Pieces of one `take` share a split."""
        name = base = clean_name(stem).lower()
        number = 1
        while name.casefold() in self.names:
            number += 1
            name = f"{base}-{number}"
        with replacing(motion_path(self.folder, name)) as scratch:
            write_amass(clip, scratch)
        self.note("descriptions.jsonl", {"clip": name, **asdict(description)})
        split = "train" if zlib.crc32(take.encode()) % VAL_EVERY else "val"
        cells = {"clip": name, "split": split, "frames": str(len(clip)), "title": title, "source": source}
        self._append(
            "clips.tsv", ["\t".join(" ".join(cells.get(column, "").split()) for column in self.columns)]
        )
        self.names.add(name.casefold())
        self.by_length[len(clip)].append(name)
        return name

    def caption(self, name: str, text: str, start: float, end: float, kind: str) -> None:
        """Unless the clip has it already."""
        if (name, text, start := round(start, 2)) not in self.said:
            self.said.add((name, text, start))
            self.note(
                "captions.jsonl",
                {"clip": name, "start": start, "end": round(end, 2), "kind": kind, "text": text},
            )

    def note(self, table: str, fields: dict) -> None:
        self._append(table, [json.dumps(fields, ensure_ascii=False)])

    def _read(self, name: str) -> Clip:
        return read_amass(motion_path(self.folder, name)).resampled(MODEL_FPS)

    def _append(self, table: str, lines: Iterable[str]) -> None:
        try:
            with (self.folder / table).open("a+b") as file:
                file.seek(max(0, file.tell() - 1))
                gap = (
                    b"\n" if file.read(1) not in (b"", b"\n") else b""
                )  # an editor may have dropped the last one
                file.write(gap + "".join(f"{line}\n" for line in lines).encode(errors="replace"))
        except OSError as error:
            raise MotionCtrlError(f"Cannot write {self.folder / table}: {error.strerror}.") from error
