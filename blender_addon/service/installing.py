"""Making the backend's environment, and adding to it what capture needs."""

import re
import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..core.errors import MotionCtrlError
from ..preferences import preferences
from . import environment
from .jobs import Job, Step, backend_command

UV, PIP = "uv>=0.14", "pip>=26"
TORCH = "torch==2.16.0"
TORCH_INDEX = "https://download.pytorch.org/whl/{}"
UV_MB, PYTHON_MB, LIBRARIES_MB, ENCODER_MB = 20, 35, 130, 90
CAPTURE_MB, POSE_MODELS_MB = 60, 41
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
        return UV_MB + PYTHON_MB + self.megabytes + self.libraries_megabytes + ENCODER_MB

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
    index = "cu132" if gpu[0] >= 7.5 and gpu[1] >= 580 else "cu126"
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


def _pip_in(folder: Path, *general_options: str) -> list[str | Path]:
    options = ["--no-input", "--only-binary=:all:", "--retries=2"]
    return [environment.python_in(folder), "-m", "pip", *general_options, "install", *options]


def _downloads() -> Path:
    return environment.home() / "downloads"


def steps_for(build: Build, folder: Path) -> list[Step]:
    pip = [*_pip_in(folder), "--progress-bar=raw"]
    index = [f"--index-url={TORCH_INDEX.format(build.index)}"] if build.index else []
    # uv finds the backend's Python on this machine, or else downloads it into our own folder.
    tools, version = _downloads() / "tools", environment.python_version()
    uv: list[str | Path] = [environment.python_in(tools), "-m", "uv", "venv", "--no-project", "--no-config"]
    return [
        Step("Making an environment", [sys.executable, "-m", "venv", "--clear", tools], 8),
        Step("Fetching uv", [*_pip_in(tools), UV], UV_MB),
        Step(f"Fetching Python {version}", [*uv, f"--python={version}", folder], PYTHON_MB),
        Step("Fetching pip", [*_pip_in(tools, f"--python={environment.python_in(folder)}"), PIP], 2),
        Step("Installing PyTorch", [*pip, "--no-deps", *index, TORCH], build.megabytes),
        Step("Installing libraries", [*pip, "-r", environment.REQUIREMENTS], build.libraries_megabytes),
        Step("Fetching the text encoder", [environment.python_in(folder), "-c", FIRST_USE], ENCODER_MB),
    ]


class Installation(Job):
    """Downloads are kept until all has gone well, so that another try does not repeat them."""

    def __init__(self, steps: list[Step], mark: Callable[[], None], message: str) -> None:
        downloads = _downloads()
        (downloads / "scratch").mkdir(parents=True, exist_ok=True)

        def finish(_output: list[str]) -> str:
            mark()
            shutil.rmtree(downloads, ignore_errors=True)
            return f"{message} From now on, nothing goes online."

        log = environment.home() / "install.log"
        super().__init__(
            steps,
            log,
            finish,
            PIP_CACHE_DIR=downloads,
            TMPDIR=downloads / "scratch",
            UV_CACHE_DIR=downloads / "uv",
            UV_PYTHON_INSTALL_DIR=environment.home() / "interpreters",
        )

    def failure(self) -> str:
        return (
            f"{self.steps[self.done].label} failed: {environment.last_words(self.process, self.log)}. "
            f"Check the connection, and press Install again. The log is {self.log}"
        )


def install_backend() -> Installation:
    """Each try has a folder of its own, so an earlier environment works until a new one does."""
    home, build = environment.home(), chosen_build()
    _remove_all_but(environment.installed())
    if (free := shutil.disk_usage(home).free / 1e9) < build.disk:
        raise MotionCtrlError(f"The backend needs {build.disk:.1f} GB in {home}, and {free:.1f} GB are free.")
    folder = home / f"python-{uuid.uuid4().hex[:6]}"

    def mark() -> None:
        environment.mark_installed(folder)
        _remove_all_but(folder)

    return Installation(steps_for(build, folder), mark, "The backend is installed.")


def install_capture() -> Installation:
    folder, listing = environment.python().parents[1], environment.SOURCE / "capture.txt"
    steps = [
        Step("Installing libraries", [*_pip_in(folder), "--progress-bar=raw", "-r", listing], CAPTURE_MB),
        Step("Fetching the pose models", backend_command("capture", "--prepare"), POSE_MODELS_MB),
    ]
    return Installation(steps, _capture_mark(folder).touch, "Capture is installed.")


def has_capture() -> bool:
    return bool((folder := environment.installed()) and _capture_mark(folder).exists())


def _capture_mark(folder: Path) -> Path:
    return folder.with_name(f"capture-in-{folder.name}")


def _remove_all_but(kept: Path | None) -> None:
    for folder in set(environment.home().glob("python-*")) - {kept}:
        shutil.rmtree(folder, ignore_errors=True)
        _capture_mark(folder).unlink(missing_ok=True)
