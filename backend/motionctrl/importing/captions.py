"""The user's own captions: from a table, from HumanML3D's text files, or from a file's name."""

import csv
import io
import math
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import read_text
from motionctrl.core.media import VIDEO_SUFFIXES
from motionctrl.core.requests import MAX_STEP_CHARACTERS, has_words, tidy
from motionctrl.importing.sources import MOTION_SUFFIXES

NAME_COLUMNS, TEXT_COLUMNS = (
    ("file", "filename", "clip", "name"),
    ("caption", "text", "prompt", "description"),
)
MAX_TABLE_BYTES = 2**26
# Words of a file's or a take's name that say nothing of the motion.
FILLER = re.compile(
    r"take|anim(ation)?|armature|action|layer|mixamo|com|final|copy|poses|stageii|(fe)?male|img|mov|vid|."
)


@dataclass(frozen=True)
class OwnCaption:
    text: str
    start: float = 0.0  # s into the file
    end: float = math.inf


def words_in(name: str) -> str:
    """'Male2_G2_FrontKick' says 'front kick'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return " ".join(word for word in re.findall(r"[^\W\d_]+", spaced) if not FILLER.fullmatch(word))


def key_of(name: str) -> str:
    """A table may name a file with or without its folder and suffix."""
    file = re.split(r"[/\\]", tidy(name))[-1].casefold()
    return file.rpartition(".")[0] if file.endswith(MOTION_SUFFIXES + VIDEO_SUFFIXES) else file


def read_table(path: Path) -> dict[str, list[OwnCaption]]:
    """A heading row, then one caption a row. Commas, semicolons or tabs part the cells."""
    text = read_text(path, MAX_TABLE_BYTES).lstrip()
    rows = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.partition("\n")[0].count))
    heading = [cell.strip().casefold() for cell in next(rows, [])]
    name, words = (next((c for c in choices if c in heading), "") for choices in (NAME_COLUMNS, TEXT_COLUMNS))
    if not (name and words):
        raise MotionCtrlError(f"{path} needs a heading row with the columns file and caption.")
    captions = defaultdict(list)
    try:
        for cells in (defaultdict(str, zip(heading, row, strict=False)) for row in rows):
            if has_words(cells[words]):
                captions[key_of(cells[name])].append(_caption(cells[words], cells["start"], cells["end"]))
    except (ValueError, csv.Error) as error:
        raise MotionCtrlError(f"{path}, line {rows.line_num}: {error}.") from error
    return captions


def captions_beside(source: Path) -> list[OwnCaption]:
    """From NAME.txt next to the file, or in a `texts` folder next to its own. A line is `text#tags#start#end`."""
    places = (source.with_suffix(".txt"), source.absolute().parent.parent / "texts" / f"{source.stem}.txt")
    path = next((place for place in places if place.is_file()), None)
    lines = [line for line in read_text(path).splitlines() if has_words(line)] if path else []
    try:
        return [
            _caption(fields[0], *fields[2:]) if len(fields := line.rsplit("#", 3)) == 4 else _caption(line)
            for line in lines
        ]
    except ValueError as error:
        raise MotionCtrlError(f"in {path}, {error}") from error


def _caption(text: str, start: str = "", end: str = "") -> OwnCaption:
    """HumanML3D writes 0 or nan for the whole clip."""
    first, last = (float(cell.strip().replace(",", ".").replace("nan", "") or 0) for cell in (start, end))
    if len(text) > MAX_STEP_CHARACTERS:
        raise ValueError(f"a caption has over {MAX_STEP_CHARACTERS} characters")
    if not 0 <= first < (last or math.inf):
        raise ValueError(f"the span {first:g} to {last:g} s does not run forward")
    return OwnCaption(" ".join(tidy(text).split()), first, last or math.inf)
