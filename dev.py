"""Set up .venv if need be, then run the demo, the tests or a script.

python3 dev.py demo ["PROMPT"]              a prompt, through the add-on and the backend, to an FBX and a preview
python3 dev.py test [PYTEST ARGS]           the backend's tests, then the add-on's on the newest Blender
python3 dev.py test-oldest [PYTEST ARGS]    the add-on's tests on Blender 4.5
python3 dev.py blender SCRIPT [ARGS]        a script that imports bpy
python3 dev.py setup

A bpy wheel needs its Blender's own Python, so each has an environment apart from the backend's.
"""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
# What the bpy wheel links against, and a server without a desktop lacks.
DEBIAN_LIBRARIES = [
    "libgl1",
    "libice6",
    "libsm6",
    "libx11-6",
    "libxext6",
    "libxfixes3",
    "libxi6",
    "libxkbcommon0",
    "libxrender1",
    "libxxf86vm1",
]
NO_TESTS_MATCHED = 5  # pytest's status


@dataclass(frozen=True)
class Environment:
    folder: Path
    version: str  # of Python
    group: str  # of libraries, in pyproject.toml

    @property
    def python(self) -> Path:
        return python_in(self.folder)

    def set_up(self) -> None:
        wanted = self.version + (ROOT / "pyproject.toml").read_text(encoding="utf-8")
        record = self.folder / "installed.txt"
        if record.exists() and record.read_text(encoding="utf-8") == wanted:
            return
        print(f"Installing into {self.folder.relative_to(ROOT)}; this can take a few minutes.", flush=True)
        # uv finds that Python, or downloads it. pyenv would hide all but the chosen one.
        uv: list[str | Path] = [uv_python(), "-m", "uv", "venv", "-q", "--allow-existing", "--no-project"]
        run([*uv, f"--python={self.version}", self.folder], PYENV_VERSION=self.version)
        pip: list[str | Path] = [uv_python(), "-m", "pip", f"--python={self.python}", "install", "-qq"]
        run([*pip, "--upgrade", f"--group={self.group}"])
        if self is BACKEND:
            run([*pip, "-e", ".[capture]"])
        else:  # it uses only the client's side of the package
            run([*pip, "--no-deps", "--ignore-requires-python", "-e", "."])
            install_system_libraries(self.python)
        record.write_text(wanted, encoding="utf-8")

    def status_of(self, *arguments: str | Path) -> int:
        self.set_up()
        return subprocess.run([self.python, *arguments], cwd=ROOT).returncode


BACKEND = Environment(VENV, (ROOT / ".python-version").read_text(encoding="utf-8").strip(), "dev")
BLENDER = Environment(VENV / "blender", "3.13", "blender")
OLDEST_BLENDER = Environment(VENV / "oldest-blender", "3.11", "oldest-blender")


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(command: list[str | Path], **variables: str) -> None:
    subprocess.run(command, check=True, cwd=ROOT, env=os.environ | variables)


def uv_python() -> Path:
    python = python_in(VENV / "uv")
    if not shutil.which("uv", path=python.parent):
        run([sys.executable, "-m", "venv", VENV / "uv"])
        run([python, "-m", "pip", "install", "-qq", "uv"])
    return python


def install_system_libraries(python: Path) -> None:
    if subprocess.run([python, "-c", "import bpy"], capture_output=True).returncode and shutil.which(
        "apt-get"
    ):
        print(f"Installing the libraries that Blender needs: {' '.join(DEBIAN_LIBRARIES)}", flush=True)
        apt = ["sudo"] * (os.geteuid() != 0) + ["apt-get", "-qq"]
        run([*apt, "update"])
        run([*apt, "install", "-y", *DEBIAN_LIBRARIES])


def test(arguments: list[str]) -> int:
    """Each environment leaves out the other's tests; see tests/conftest.py."""
    statuses = {each.status_of("-m", "pytest", *arguments) for each in (BACKEND, BLENDER)}
    return max(statuses - {NO_TESTS_MATCHED}, default=NO_TESTS_MATCHED)


if __name__ == "__main__":
    command, *arguments = sys.argv[1:] or [""]
    actions = {
        "demo": lambda: BLENDER.status_of("scripts/demo.py", *arguments),
        "test": lambda: test(arguments),
        "test-oldest": lambda: OLDEST_BLENDER.status_of("-m", "pytest", *arguments),
        "blender": lambda: BLENDER.status_of(*arguments),
        "setup": lambda: 0,
    }
    if command not in actions:
        sys.exit(__doc__)
    BACKEND.set_up()
    BLENDER.set_up()
    sys.exit(actions[command]())
