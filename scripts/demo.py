"""From a prompt, through the add-on and the backend, to an FBX, a .blend and a preview in a new folder of out/."""

import argparse
import itertools
import os
import sys
import tempfile
from pathlib import Path

from sandbox import ROOT, install_addon, running_backend

from motionctrl import save_clip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="walks in, waves with the left hand, then sits down")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    output = next(
        folder for number in itertools.count(1) if not (folder := ROOT / "out" / f"demo-{number}").exists()
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["MOTIONCTRL_CONNECTION"] = connection = str(Path(scratch, "connection.json"))
        addon = install_addon(Path(scratch))
        import bpy

        bpy.ops.motionctrl.add_character()
        with running_backend(Path(connection)):
            try:
                bpy.ops.motionctrl.generate(prompt=options.prompt, seed=options.seed)
            except RuntimeError as error:
                sys.exit(str(error).strip())
        bpy.ops.motionctrl.export_fbx(filepath=str(output / "animation.fbx"))
        bpy.ops.wm.save_as_mainfile(filepath=str(output / "animation.blend"))
        rig = addon.rigging.rig.Rig(bpy.context.object)
        save_clip(
            addon.reading.read(
                rig, addon.reading.whole_range(rig), addon.rigging.rig.scene_fps(bpy.context.scene)
            ),
            output / "preview.gif",
        )
    print(*sorted(output.iterdir()), sep="\n")


if __name__ == "__main__":
    main()
