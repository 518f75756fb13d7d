"""Running suites, printing their figures, and writing the HTML report."""

import base64
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np

from motionctrl.core.clip import Clip
from motionctrl.core.files import replacing
from motionctrl.core.placement import placed
from motionctrl.core.skeleton import NAMES, PARENTS
from motionctrl.evaluation import fidelity, following, matching
from motionctrl.evaluation.findings import Findings, Table
from motionctrl.evaluation.trials import Trials

SHOWN_CASES = 24  # of a suite
CENTIMETRES = 100


def run_suites(trials: Trials, names: Sequence[str]) -> dict[str, Findings]:
    found = {}
    for name in names:
        suite: Callable[[Trials], Findings] = next(
            getattr(module, name) for module in (following, fidelity, matching) if hasattr(module, name)
        )
        trials.restart_seeds()
        found[name] = suite(trials)
        print(
            name, *(_as_text(table) for table in found[name].tables if not table.folded), sep="\n", flush=True
        )
    return found


def write_report(found: Mapping[str, Findings], protocol: str, path: Path, overwrite: bool) -> None:
    """One page that needs no other file. Captions are other people's text, so everything is escaped."""
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        protocol=protocol,
        suites=[
            (name, findings.tables, sorted(findings.cases, key=lambda case: case.score)[:SHOWN_CASES])
            for name, findings in found.items()
        ],
        packed=_packed,
        skeleton=list(zip(NAMES, PARENTS, strict=True)),
    )
    with replacing(path, overwrite) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _as_text(table: Table) -> str:
    lines = table.lines()
    widths = [max(map(len, column)) + 3 for column in zip(*lines, strict=True)]
    return "\n".join("  " + "".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _packed(clip: Clip) -> str:
    """Joint positions as 16-bit centimetres."""
    return base64.b64encode(np.round(placed(clip).positions * CENTIMETRES).astype("<i2").tobytes()).decode()
