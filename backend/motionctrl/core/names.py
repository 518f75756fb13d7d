"""Lists of prompts, and prompts as the names of takes and files."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from .errors import MotionCtrlError
from .files import read_text
from .requests import tidy

MAX_NAME_BYTES = 48  # Blender 4.5 holds 63, and adds numbers of its own
WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def read_prompts(path: Path) -> list[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    lines = enumerate(read_text(path).split("\n"), start=1)
    prompts = [(number, prompt) for number, line in lines if (prompt := tidy(line))]
    if not prompts:
        raise MotionCtrlError(f"{path} has no prompts.")
    return prompts


def shortened(text: str) -> str:
    return text.encode()[:MAX_NAME_BYTES].decode(errors="ignore")


def clean_name(text: str) -> str:
    """Letters and digits of any script, joined by underscores: safe in every file system and engine."""
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in tidy(text))
    name = shortened("_".join(kept.split())).strip("_") or "clip"
    return f"{name}_" if WINDOWS_DEVICES.fullmatch(name) else name


def distinct_names(texts: Iterable[str]) -> list[str]:
    """Clean names that differ even where case is ignored."""
    names: dict[str, str] = {}
    for stem in map(clean_name, texts):
        name, number = stem, 1
        while name.casefold() in names:
            number += 1
            name = f"{stem}_{number}"
        names[name.casefold()] = name
    return list(names.values())


def numbered_names(prompts: list[str]) -> list[str]:
    """Clean names that sort in the prompts' order."""
    digits = max(3, len(str(len(prompts))))
    return [f"{number:0{digits}}_{clean_name(text.lower())}" for number, text in enumerate(prompts, start=1)]
