"""HTML reports that need no other file, with clips that play."""

import base64
from pathlib import Path

import jinja2
import numpy as np

from motionctrl.core.clip import Clip
from motionctrl.core.files import replacing
from motionctrl.core.placement import placed
from motionctrl.core.skeleton import NAMES, PARENTS

CENTIMETRES = 100


def write_page(template: str, title: str, path: Path, overwrite: bool, **values: object) -> None:
    """Captions are other people's text, so everything is escaped."""
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    skeleton = list(zip(NAMES, PARENTS, strict=True))
    page = templates.get_template(template).render(title=title, packed=_packed, skeleton=skeleton, **values)
    with replacing(path, overwrite) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _packed(clip: Clip) -> str:
    """Joint positions as 16-bit centimetres."""
    return base64.b64encode(np.round(placed(clip).positions * CENTIMETRES).astype("<i2").tobytes()).decode()
