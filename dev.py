"""Set up .venv if need be, then run the demo or the tests in it.

python3 dev.py demo ["PROMPT"]    a prompt, through the add-on and the backend, to an FBX and a preview
python3 dev.py test [PYTEST ARGS]
python3 dev.py test-newest [PYTEST ARGS]    the add-on's tests on the newest bpy wheel, which needs Python 3.13
python3 dev.py setup
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON, NEWEST_PYTHON = (
    folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python") for folder in (VENV, VENV / "newest")
)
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
TEST_PACKAGES = ["hypothesis", "imageio-ffmpeg", "msgpack", "pillow", "pytest", "pyzmq"]
COMMANDS: dict[str, list[str | Path]] = {
    "demo": [ROOT / "scripts" / "demo.py"],
    "test": ["-m", "pytest"],
    "setup": ["-c", ""],
}


def set_up() -> None:
    project, installed = ROOT / "pyproject.toml", VENV / "installed-pyproject.toml"
    if installed.exists() and installed.read_bytes() == project.read_bytes():
        return
    if not PYTHON.exists():
        python = sys.executable if sys.version_info[:2] == (3, 11) else shutil.which("python3.11")
        if python is None:
            sys.exit("Blender 4.5's bpy wheel needs Python 3.11; install it, and run this again.")
        subprocess.run([python, "-m", "venv", VENV], check=True)
    print("Installing into .venv; the first time takes a few minutes.", flush=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "-qq", "-e", f"{ROOT}[dev]"], check=True)
    if subprocess.run([PYTHON, "-c", "import bpy"], capture_output=True).returncode and shutil.which(
        "apt-get"
    ):
        print(f"Installing the libraries that Blender needs: {' '.join(DEBIAN_LIBRARIES)}", flush=True)
        apt = ["sudo"] * (os.geteuid() != 0) + ["apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "-y", *DEBIAN_LIBRARIES], check=True)
    shutil.copy(project, installed)


def test_on_newest_blender(arguments: list[str]) -> int:
    """The backend still runs in .venv, so this environment needs no torch."""
    if not NEWEST_PYTHON.exists():
        python = shutil.which("python3.13") or sys.exit("The newest bpy wheel needs python3.13 on the PATH.")
        subprocess.run([python, "-m", "venv", VENV / "newest"], check=True)
    pip: list[str | Path] = [NEWEST_PYTHON, "-m", "pip", "install", "-qq"]
    subprocess.run([*pip, "--upgrade", "bpy>=5,<6", *TEST_PACKAGES], check=True)
    subprocess.run([*pip, "--no-deps", "-e", ROOT], check=True)
    environment = {**os.environ, "MOTIONCTRL_TEST_PYTHON": str(PYTHON)}
    command: list[str | Path] = [NEWEST_PYTHON, "-m", "pytest", "tests/blender", *arguments]
    return subprocess.run(command, cwd=ROOT, env=environment).returncode


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in (*COMMANDS, "test-newest"):
        sys.exit(__doc__)
    set_up()
    if sys.argv[1] == "test-newest":
        sys.exit(test_on_newest_blender(sys.argv[2:]))
    sys.exit(subprocess.run([PYTHON, *COMMANDS[sys.argv[1]], *sys.argv[2:]], cwd=ROOT).returncode)
