"""The backend's own Python environment. It holds the libraries; the backend's code comes with the add-on."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import BackendLost
from ..core.files import replacing
from ..folders import user_folder

SOURCE = Path(__file__).parents[1] / "backend"
REQUIREMENTS = SOURCE / "requirements.txt"


def home() -> Path:
    return user_folder("backend")


def python_version() -> str:
    """The backend's, which is newer than Blender's own."""
    return (SOURCE / "python-version.txt").read_text(encoding="utf-8").strip()


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def installed() -> Path | None:
    """The finished environment, unless it was made for another Python or other libraries."""
    try:
        record = json.loads((home() / "installed.json").read_text(encoding="utf-8"))
        environment = home() / record["folder"]
        return environment if record["made_for"] == _made_for() and python_in(environment).exists() else None
    except (OSError, ValueError, KeyError):
        return None


def python() -> Path:
    if (folder := installed()) is None:
        raise BackendLost("The backend is not running, and not installed yet; press Install Backend.")
    return python_in(folder)


def mark_installed(environment: Path) -> None:
    with replacing(home() / "installed.json") as scratch:
        scratch.write_text(
            json.dumps({"folder": environment.name, "made_for": _made_for()}), encoding="utf-8"
        )


def launch(command: Sequence[str | Path], log: Path, **variables: str | Path) -> subprocess.Popen:
    """With no console window, and none of Blender's own Python settings."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "HF_HUB_CACHE"))
    }
    ours = {"PYTHONPATH": SOURCE, "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "HF_HOME": home() / "models"}
    with log.open("wb") as output:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd=home(),
            env=inherited | {name: str(value) for name, value in (ours | variables).items()},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def end(process: subprocess.Popen) -> None:
    process.terminate()
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def lines_of(log: Path) -> list[str]:
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    return [line.strip() for line in lines if line.strip()]


def last_words(process: subprocess.Popen, log: Path) -> str:
    """Why it ended: the log's last error, or else its last line."""
    if process.returncode < 0:
        return f"it was ended with status {process.returncode}"
    lines = lines_of(log)
    errors = [line for line in lines if "error" in line.lower()]
    return (errors or lines or ["no message"])[-1][:200].rstrip(".")


def _made_for() -> list[str]:
    return [python_version(), REQUIREMENTS.read_text(encoding="utf-8")]
