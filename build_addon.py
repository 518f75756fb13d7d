"""Build the Blender extension, with the backend and its own wheels inside, into dist/."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent
REQUIREMENTS = ("pyzmq==27.3.0", "msgpack==1.2.4")
PYTHON_VERSIONS = ("3.11", "3.13", "3.14", "3.15")  # Blender 4.5 to 5.0; 5.1 on; Linux distributions' builds
PLATFORM_TAGS = {
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux2014_x86_64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_11_0_arm64",),
}
MANIFEST = "blender_manifest.toml"


def fetch_wheels() -> list[Path]:
    """Downloaded once, and kept under build/."""
    folder = ROOT / "build" / "wheels" / "-".join((*REQUIREMENTS, *PYTHON_VERSIONS)).replace("==", "_")
    if not folder.exists():
        partial = folder.with_name("partial")
        shutil.rmtree(partial, ignore_errors=True)
        for tags in PLATFORM_TAGS.values():
            for python in PYTHON_VERSIONS:
                options = [
                    "--no-deps",
                    "--only-binary=:all:",
                    f"--python-version={python}",
                    *(f"--platform={tag}" for tag in tags),
                ]
                subprocess.run(
                    [sys.executable, "-m", "pip", "download", "-qq", *options, "-d", partial, *REQUIREMENTS],
                    check=True,
                )
        partial.rename(folder)
    return sorted(folder.glob("*.whl"))


def build(output: Path) -> Path:
    wheels = fetch_wheels()
    skip = shutil.ignore_patterns("__pycache__")
    with tempfile.TemporaryDirectory() as scratch:
        source = shutil.copytree(ROOT / "blender_addon", Path(scratch, "addon"), ignore=skip)
        backend = shutil.copytree(
            ROOT / "backend" / "motionctrl", source / "backend" / "motionctrl", ignore=skip
        )
        shutil.copytree(ROOT / "rigs", backend / "core" / "rigs", ignore=skip)
        shutil.copytree(backend / "core", source / "core")
        project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        lists = {
            "requirements": project["dependencies"],
            "capture": project["optional-dependencies"]["capture"],
        }
        for listing, libraries in lists.items():
            (backend.parent / f"{listing}.txt").write_text("\n".join(libraries), encoding="utf-8")
        shutil.copy(ROOT / ".python-version", backend.parent / "python-version.txt")
        shutil.copytree(wheels[0].parent, source / "wheels")
        manifest = (source / MANIFEST).read_text(encoding="utf-8")
        listed = json.dumps([f"./wheels/{wheel.name}" for wheel in wheels], indent=2)
        (source / MANIFEST).write_text(f"wheels = {listed}\n{manifest}", encoding="utf-8")
        name = "{id}-{version}".format(**tomllib.loads(manifest))
        return Path(shutil.make_archive(str(output / name), "zip", source))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", metavar="DIR")
    print(build(parser.parse_args().output))
