"""Work that child processes do, one after another, so that Blender never waits."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import MotionCtrlError
from . import environment


@dataclass(frozen=True)
class Step:
    label: str
    command: list[str | Path]
    megabytes: int = 1  # that it downloads, which is its weight in the progress bar


def backend_command(*arguments: str | Path) -> list[str | Path]:
    """A `motionctrl` command that ends with Blender."""
    return [environment.python(), "-m", "motionctrl", *arguments, f"--parent={os.getpid()}"]


class Job:
    """`finish` gets the last step's output, and says what was done."""

    def __init__(
        self, steps: list[Step], log: Path, finish: Callable[[list[str]], str], **variables: str | Path
    ) -> None:
        self.steps, self.log, self.finish, self.variables, self.done = steps, log, finish, variables, 0
        self.process = environment.launch(steps[0].command, log, **variables)

    def poll(self) -> str:
        """What was done, once all is. Raises if a step has failed."""
        if self.process.poll() is None:
            return ""
        if self.process.returncode:
            raise MotionCtrlError(self.failure())
        if self.done + 1 == len(self.steps):
            return self.finish(self._output())
        self.done += 1
        self.process = environment.launch(self.steps[self.done].command, self.log, **self.variables)
        return ""

    def failure(self) -> str:
        """In the command's own words, where it has refused its input."""
        _, refused, cause = "\n".join(["", *self._output()]).rpartition("\nmotionctrl: ")
        label = self.steps[self.done].label
        return (
            cause
            if refused
            else f"{label} failed: {environment.last_words(self.process, self.log)}. The log is {self.log}"
        )

    def _output(self) -> list[str]:
        """An option such as `--person N` is called by its field in the panel."""
        lines = environment.lines_of(self.log)
        return [re.sub(r"--(\w+) N\b", lambda found: f"the {found[1].title()} field", line) for line in lines]

    def cancel(self) -> None:
        environment.end(self.process)

    def progress(self) -> tuple[float, str]:
        """The share that is done, and what is going on."""
        step, sizes = self.steps[self.done], [step.megabytes for step in self.steps]
        output = "\n".join(environment.lines_of(self.log))
        if shares := re.findall(r"^progress (\d\.\d+)$", output, re.MULTILINE):
            return float(shares[-1]), step.label
        lines = re.findall(r"Progress (\d+) of (\d+)", output)  # pip's
        whole_files = sum(int(size) for got, size in set(lines) if got == size)
        fetched = (whole_files + (int(lines[-1][0]) if lines and lines[-1][0] != lines[-1][1] else 0)) / 1e6
        share = (sum(sizes[: self.done]) + min(fetched, 0.9 * step.megabytes)) / sum(sizes)
        return share, f"{step.label}: {fetched:.0f} MB" if fetched else step.label
