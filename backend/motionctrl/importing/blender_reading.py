"""FBX and glTF files, which only Blender reads."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from motionctrl.core import rotations as rot
from motionctrl.core.clip import Y_UP_TO_Z_UP
from motionctrl.core.errors import MotionCtrlError
from motionctrl.importing.recording import Recording, stride_for

SCRIPT = Path(__file__).with_name("blender_script.py")
BLENDER_OPTIONS = ["--background", "--factory-startup", "--python-exit-code", "1", "--python"]
PATIENCE = 1800  # s


def read_with_blender(path: Path, blender: str | None) -> list[Recording]:
    """Each take. `blender` is Blender, by default the one on the PATH, or a Python that has the bpy wheel."""
    if not (program := shutil.which(blender or "blender")):
        raise MotionCtrlError("only Blender reads it, and none was found; name one with --blender")
    options = ["-P"] if Path(program).name.startswith("python") else BLENDER_OPTIONS
    command = [program, *options, str(SCRIPT)]
    with tempfile.TemporaryDirectory() as folder:
        try:
            run = subprocess.run(
                [*command, "--", path.absolute(), folder], capture_output=True, timeout=PATIENCE
            )
        except subprocess.TimeoutExpired as error:
            raise MotionCtrlError(f"Blender took over {PATIENCE} s to read it") from error
        if run.returncode:
            said = [line for line in run.stdout.decode(errors="replace").splitlines() if "Error" in line]
            raise MotionCtrlError(
                f"Blender cannot read it, so it may be cut off ({''.join(said[-1:])[:160]})"
            )
        takes = [_recording(dump) for dump in sorted(Path(folder).iterdir())]
    if not takes:
        raise MotionCtrlError("it has no animated skeleton")
    return takes


def _recording(dump: Path) -> Recording:
    with np.load(dump, allow_pickle=False) as arrays:
        matrices, fps = arrays["matrices"].astype(float), float(arrays["fps"])
        stride_for(len(matrices) - 1, fps)
        rotations = rot.frame_of(matrices[..., :3, 1], matrices[..., :3, 2])[..., [2, 0, 1]]
        names, parents, tails = (
            arrays["names"].tolist(),
            arrays["parents"].tolist(),
            np.outer(arrays["lengths"], [0, 1, 0]),
        )
        take = Recording(names, parents, rotations, matrices[..., :3, 3], tails, fps, str(arrays["title"]))
    return take.turned(rot.quaternion_to_matrix(Y_UP_TO_Z_UP).T)
