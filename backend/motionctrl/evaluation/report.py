"""Running suites, printing their figures, and writing the HTML report."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from motionctrl.evaluation import fidelity, following, matching
from motionctrl.evaluation.findings import Findings, Table
from motionctrl.evaluation.trials import Trials
from motionctrl.pages import write_page

SHOWN_CASES = 24  # of a suite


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
    suites = [
        (name, findings.tables, sorted(findings.cases, key=lambda case: case.score)[:SHOWN_CASES])
        for name, findings in found.items()
    ]
    write_page("evaluation.html", "MotionCtrl evaluation", path, overwrite, protocol=protocol, suites=suites)


def _as_text(table: Table) -> str:
    lines = table.lines()
    widths = [max(map(len, column)) + 3 for column in zip(*lines, strict=True)]
    return "\n".join("  " + "".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)
