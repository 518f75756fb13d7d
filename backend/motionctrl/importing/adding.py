"""`motionctrl corpus add`: many files, read side by side, of which a bad one stops no other."""

import hashlib
import multiprocessing
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image
from tqdm import tqdm

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.media import VIDEO_SUFFIXES
from motionctrl.core.requests import Describe, Description
from motionctrl.importing.captions import OwnCaption, captions_beside, key_of, words_in
from motionctrl.importing.sheets import sheets_of
from motionctrl.importing.sources import MOTION_SUFFIXES, Piece, pieces_of, read_pieces
from motionctrl.importing.store import Store

if TYPE_CHECKING:
    from motionctrl.engine import MotionCtrl
    from motionctrl.importing.looking import Looker

SHORTEST_CAPTION = 0.5  # s of a piece that a caption must cover


@dataclass
class Tally:
    added: int = 0
    seconds: float = 0.0
    known: int = 0  # files that an earlier run took in
    skipped: list[tuple[Path, str]] = field(default_factory=list)


@dataclass
class Adding:
    store: Store
    engine: Callable[[], MotionCtrl]
    table: dict[str, list[OwnCaption]]
    keywords: Sequence[str] = ()
    blender: str | None = None
    jobs: int = 1
    looker: Looker | None = None
    tally: Tally = field(default_factory=Tally)

    def run(self, files: Sequence[Path]) -> Tally:
        try:
            self._add(files)
        except BrokenExecutor as error:
            raise MotionCtrlError(
                "A process that read files was killed, perhaps for memory; run this again with fewer --jobs to go on."
            ) from error
        return self.tally

    def _add(self, files: Sequence[Path]) -> None:
        with ProcessPoolExecutor(self.jobs, multiprocessing.get_context("spawn")) as pool:
            for path, digest, read in tqdm(
                self._reading(files, pool), total=len(files), unit="file", disable=None
            ):
                try:
                    self._take_in(path, digest, read)
                except MotionCtrlError as problem:
                    self.tally.skipped.append((path, str(problem).rstrip(".")))

    def _reading(
        self, files: Sequence[Path], pool: ProcessPoolExecutor
    ) -> Iterator[tuple[Path, str, Callable[[], list[Piece]]]]:
        """In order, and only a few files ahead, so that memory stays flat."""
        ahead: deque[tuple[Path, str, Callable[[], list[Piece]]]] = deque()
        for path in files:
            try:
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
            except OSError as error:
                self.tally.skipped.append((path, f"it cannot be read: {error.strerror}"))
                continue
            is_for_pool = path.suffix.lower() in MOTION_SUFFIXES and digest not in self.store.files
            read = (
                pool.submit(read_pieces, path, self.blender).result
                if is_for_pool
                else partial(self._filmed, path)
            )
            ahead.append((path, digest, read))
            if len(ahead) > 2 * self.jobs:
                yield ahead.popleft()
        yield from ahead

    def _filmed(self, path: Path) -> list[Piece]:
        if path.suffix.lower() not in VIDEO_SUFFIXES:
            raise MotionCtrlError(
                f"its kind is unknown; choose from {' '.join(MOTION_SUFFIXES + VIDEO_SUFFIXES)}"
            )
        from motionctrl.capture import capture_span, find_people, video_words

        said = f"{path.stem} {video_words(path)}".casefold()
        if self.keywords and not any(word.casefold() in said for word in self.keywords):
            raise MotionCtrlError("its name and metadata have none of the keywords")
        return [
            replace(piece, start=span.start + piece.start)
            for person in find_people(path)
            for span in person.spans
            for piece in pieces_of(capture_span(self.engine(), span))
        ]

    def _take_in(self, path: Path, digest: str, read: Callable[[], list[Piece]]) -> None:
        """A file that is known is not read again, but its clips get any captions that are new."""
        own = [*self.table.get(key_of(path.name), ()), *captions_beside(path)]
        if digest in self.store.files:
            self.tally.known += 1
            for entry in self.store.files[digest]:
                self._caption(entry, own)
            return
        entries, pieces = [], read()
        sheets = sheets_of(pieces, path) if self.looker else repeat(None)
        for piece, sheet in zip(pieces, sheets, strict=False):
            title = words_in(f"{path.stem} {piece.take}")
            if name := self.store.copy_of(piece.clip):
                self.tally.skipped.append((path, f"it is the same motion as the clip {name}"))
            else:
                description = self._describe(piece, sheet)
                stem, source = f"{path.stem} {piece.take}", path.absolute().parent.name
                name = self.store.add(stem, piece.clip, title, source, digest + piece.take, description)
                self.tally.added += 1
                self.tally.seconds += piece.clip.seconds
                if self.looker and not (own or title):
                    self.store.caption(name, description.whole_body, 0, piece.clip.seconds, "model")
            entries.append({"clip": name, "start": piece.start, "seconds": piece.clip.seconds})
            self._caption(entries[-1], own or [OwnCaption(title)] * bool(title))
        self.store.note("sources.jsonl", {"file": path.name, "sha256": digest, "clips": entries})
        self.store.files[digest] = entries

    def _describe(self, piece: Piece, sheet: Image.Image | None) -> Description:
        description = self.engine().run(Describe(piece.clip)).description
        assert description is not None
        return self.looker.described(sheet, description) if self.looker and sheet else description

    def _caption(self, entry: dict, captions: list[OwnCaption]) -> None:
        for caption in captions:
            start, end = (
                max(caption.start - entry["start"], 0),
                min(caption.end - entry["start"], entry["seconds"]),
            )
            if end - start >= SHORTEST_CAPTION:
                self.store.caption(entry["clip"], caption.text, start, end, "human")


def files_in(paths: Sequence[Path], corpus: Path) -> list[Path]:
    """The files that are named, and those of a known kind in the folders, less the corpus's own and hidden ones."""
    found = []
    for path in paths:
        if not path.exists():
            raise MotionCtrlError(f"There is no {path}.")
        inside = sorted(path.rglob("*")) if path.is_dir() else []
        found += [path] if path.is_file() else []
        found += [
            file
            for file in inside
            if file.suffix.lower() in MOTION_SUFFIXES + VIDEO_SUFFIXES
            and file.is_file()
            and not file.name.startswith(".")
            and not file.resolve().is_relative_to((corpus / "motions").resolve())
        ]
    if not found:
        raise MotionCtrlError(f"Found no {' '.join(MOTION_SUFFIXES)} or video files there.")
    return list(dict.fromkeys(found))
