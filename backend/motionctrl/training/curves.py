"""Loss curves as a picture."""

import math
from pathlib import Path

from matplotlib.figure import Figure

from motionctrl.core.files import replacing

COLUMNS = 4


def plot_curves(history: list[dict[str, float]], path: Path) -> None:
    names = [name for name in history[-1] if name not in ("step", "seconds")]
    rows = math.ceil(len(names) / COLUMNS)
    figure = Figure(figsize=(3 * COLUMNS, 2.2 * rows), layout="constrained")
    for number, name in enumerate(names, start=1):
        axes = figure.add_subplot(rows, COLUMNS, number, title=name, xlabel="minutes")
        points = [(entry["seconds"] / 60, entry[name]) for entry in history if name in entry]
        axes.plot(*zip(*points, strict=True), marker=".")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=80)
