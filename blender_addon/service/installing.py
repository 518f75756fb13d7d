"""Making the backend's environment, one child process at a time, so that Blender never waits."""

import re
import shutil
import subprocess
import sys
import uuid
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..core.errors import MotionCtrlError
from ..preferences import preferences
from . import environment

PIP = "pip>=24.1"  # for its plain progress lines
TORCH = "torch==2.13.0"
TORCH_INDEX = "https://download.pytorch.org/whl/{}"
LIBRARIES_MB, ENCODER_MB = 130, 90
FIRST_USE = "import motionctrl; motionctrl.MotionCtrl().generate('walks', seconds=0.5)"


@dataclass(frozen=True)
class Build:
    """Of PyTorch. On Linux, CUDA's libraries are separate downloads."""

    label: str
    index: str  # empty for PyPI's own
    megabytes: int
    libraries_megabytes: int = LIBRARIES_MB

    @property
    def download(self) -> int:
        return self.megabytes + self.libraries_megabytes + ENCODER_MB

    @property
    def disk(self) -> float:
        """In GB, at the most: unpacked and compiled, beside the downloads."""
        return 1 + 2.6 * self.download / 1000

    @property
    def sizes(self) -> str:
        return f"about {self.download / 1000:.1f} GB to download, and {self.disk:.0f} GB on disk"


def build_for(platform: str, gpu: tuple[float, int] | None) -> Build:
    """`gpu` is an NVIDIA card's compute capability, and its driver's version."""
    if platform == "darwin":
        return Build("Apple silicon", "", 90)
    if gpu is None or gpu[0] < 5 or gpu[1] < 528:
        return Build("the CPU", "", 120) if platform == "win32" else Build("the CPU", "cpu", 190)
    index = "cu130" if gpu[0] >= 7.5 and gpu[1] >= 580 else "cu126"
    if index == "cu126" and gpu[0] >= 10:  # a card too new for the CUDA that its driver allows
        return build_for(platform, None)
    return Build("the NVIDIA GPU", index, *((2500, LIBRARIES_MB) if platform == "win32" else (700, 2300)))


@cache
def nvidia_gpu() -> tuple[float, int] | None:
    query = ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    try:
        hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        answer = subprocess.run(query, capture_output=True, text=True, timeout=5, creationflags=hidden).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    return (float(found[1]), int(found[2])) if (found := re.match(r"(\d+\.\d+), (\d+)", answer)) else None


def chosen_build() -> Build:
    return build_for(sys.platform, nvidia_gpu() if preferences().use_gpu else None)


@dataclass(frozen=True)
class Step:
    label: str
    megabytes: int
    command: list[str | Path]


def steps_for(build: Build, folder: Path) -> list[Step]:
    python = environment.python_in(folder)
    pip: list[str | Path] = [
        python,
        "-m",
        "pip",
        "install",
        "--no-input",
        "--only-binary=:all:",
        "--retries=2",
    ]
    index = [f"--index-url={TORCH_INDEX.format(build.index)}"] if build.index else []
    return [
        Step("Making an environment", 8, [sys.executable, "-m", "venv", folder]),
        Step("Updating pip", 2, [*pip, PIP]),
        Step("Installing PyTorch", build.megabytes, [*pip, "--progress-bar=raw", "--no-deps", *index, TORCH]),
        Step(
            "Installing libraries",
            build.libraries_megabytes,
            [*pip, "--progress-bar=raw", "-r", environment.REQUIREMENTS],
        ),
        Step("Fetching the text encoder", ENCODER_MB, [python, "-c", FIRST_USE]),
    ]


class Installation:
    """Each try has a folder of its own, so an earlier environment works until a new one does."""

    def __init__(self, build: Build) -> None:
        self.home = environment.home()
        self._remove_all_but(environment.installed())
        free, needed = shutil.disk_usage(self.home).free / 1e9, build.disk
        if free < needed:
            raise MotionCtrlError(
                f"The backend needs {needed:.1f} GB in {self.home}, and {free:.1f} GB are free."
            )
        self.folder, self.log = self.home / f"python-{uuid.uuid4().hex[:6]}", self.home / "install.log"
        self.steps, self.done = steps_for(build, self.folder), 0
        self.process = self._launch()

    def poll(self) -> bool:
        """Whether it has finished. Raises if it has failed."""
        if self.process.poll() is None:
            return False
        if self.process.returncode:
            raise MotionCtrlError(
                f"{self.steps[self.done].label} failed: {environment.last_words(self.log)}. "
                f"Check the connection, and press Install again. The log is {self.log}"
            )
        if self.done + 1 < len(self.steps):
            self.done += 1
            self.process = self._launch()
            return False
        environment.mark_installed(self.folder)
        self._remove_all_but(self.folder)
        shutil.rmtree(self.home / "downloads", ignore_errors=True)
        return True

    def cancel(self) -> None:
        environment.end(self.process)

    def progress(self) -> tuple[float, str]:
        """The share that is done, and what is going on."""
        step, sizes = self.steps[self.done], [step.megabytes for step in self.steps]
        lines = re.findall(r"Progress (\d+) of (\d+)", self.log.read_text(encoding="utf-8", errors="replace"))
        whole_files = sum(int(size) for got, size in set(lines) if got == size)
        fetched = (whole_files + (int(lines[-1][0]) if lines and lines[-1][0] != lines[-1][1] else 0)) / 1e6
        share = (sum(sizes[: self.done]) + min(fetched, 0.9 * step.megabytes)) / sum(sizes)
        return share, f"{step.label}: {fetched:.0f} MB" if fetched else step.label

    def _launch(self) -> subprocess.Popen:
        """Downloads are kept until all has gone well, so that another try does not repeat them."""
        (scratch := self.home / "downloads" / "scratch").mkdir(parents=True, exist_ok=True)
        return environment.launch(
            self.steps[self.done].command, self.log, PIP_CACHE_DIR=scratch.parent, TMPDIR=scratch
        )

    def _remove_all_but(self, kept: Path | None) -> None:
        for folder in set(self.home.glob("python-*")) - {kept}:
            shutil.rmtree(folder, ignore_errors=True)
