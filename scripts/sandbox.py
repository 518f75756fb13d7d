"""A backend and a Blender with the built add-on, both apart from the user's own. For the demo, benchmarks and tests."""

import importlib
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parents[1]
_PYTHON = "Scripts/python.exe" if os.name == "nt" else "bin/python"
# dev.py makes both environments. Blender's has no torch, and the backend's no bpy.
BLENDER_PYTHON = str(ROOT / ".venv" / "blender" / _PYTHON)
BACKEND_PYTHON = sys.executable if find_spec("torch") else str(ROOT / ".venv" / _PYTHON)
ADDON = "bl_ext.user_default.motionctrl"


@contextmanager
def running_backend(connection_file: Path, *options: str) -> Iterator[subprocess.Popen]:
    environment = {**os.environ, "MOTIONCTRL_CONNECTION": str(connection_file)}
    with subprocess.Popen(
        [BACKEND_PYTHON, "-m", "motionctrl", "serve", *options],
        stdout=subprocess.PIPE,
        text=True,
        env=environment,
    ) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                raise RuntimeError("The backend did not start.")
            yield process
        finally:
            process.terminate()


def install_addon(folder: Path) -> ModuleType:
    """Build the zip, and install it in a Blender whose settings live in `folder`. Call this before importing bpy."""
    (folder / "blender").mkdir()
    os.environ["BLENDER_USER_RESOURCES"] = str(folder / "blender")
    built = subprocess.run(
        [sys.executable, ROOT / "build_addon.py", "-o", folder], check=True, stdout=subprocess.PIPE, text=True
    )
    import bpy

    bpy.ops.extensions.package_install_files(
        filepath=built.stdout.strip(), repo="user_default", enable_on_install=True
    )
    bpy.ops.wm.read_homefile(use_empty=True)
    return importlib.import_module(ADDON)


def leave(status: int = 0) -> None:
    """End the process at once: the bpy wheel can hang as it shuts down."""
    sys.stdout.flush()
    os._exit(status)
