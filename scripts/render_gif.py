"""Render the README's GIF: the mannequin playing a prompt, in Blender's Workbench. On Linux this needs Mesa's EGL."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageDraw
from sandbox import ROOT, install_addon, running_backend

from motionctrl.core.signals import smooth

PROMPT = "walks in, waves with the left hand, does a cartwheel, then sits down"
SIZE = (560, 340)
FPS = 20
CAMERA_OFFSET = np.array([3.6, -3.9, 0.75])


def stage() -> None:
    import bpy

    scene = bpy.context.scene
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=80, y_subdivisions=80, size=80)
    floor = bpy.context.object.data
    for shade in (0.62, 0.7):
        floor.materials.append(material := bpy.data.materials.new("Floor"))
        material.diffuse_color = (shade, shade + 0.02, shade + 0.06, 1)
    floor.polygons.foreach_set(
        "material_index", [(face + face // 80) % 2 for face in range(len(floor.polygons))]
    )
    bpy.ops.object.camera_add(rotation=(np.radians(82), 0, np.arctan2(CAMERA_OFFSET[0], -CAMERA_OFFSET[1])))
    scene.camera, scene.world = bpy.context.object, bpy.data.worlds.new("Sky")
    scene.camera.data.lens, scene.world.color = 44, (0.8, 0.83, 0.88)
    scene.render.engine, scene.render.fps = "BLENDER_WORKBENCH", FPS
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.dither_intensity, scene.display.render_aa = 0, "FXAA"
    scene.view_settings.view_transform, scene.view_settings.exposure = "Standard", 1.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs" / "demo.gif")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MOTIONCTRL_CONNECTION"] = connection = str(Path(scratch, "connection.json"))
        addon = install_addon(Path(scratch))
        import bpy

        stage()
        bpy.ops.motionctrl.add_character()
        with running_backend(Path(connection)):
            bpy.ops.motionctrl.generate(prompt=PROMPT, seed=options.seed)
        scene, rig = bpy.context.scene, addon.rigging.rig.Rig(bpy.context.object)
        frames = addon.reading.whole_range(rig)
        followed = smooth(addon.reading.read(rig, frames, FPS).pelvis, FPS)
        for frame, (x, _, z) in zip(frames, followed, strict=True):
            scene.frame_set(frame)
            scene.camera.location = np.array([x, -z, 1.05]) + CAMERA_OFFSET
            scene.render.filepath = f"{scratch}/{frame:04}.png"
            bpy.ops.render.render(write_still=True)
            picture = Image.open(scene.render.filepath)
            step = next(step for step in rig.object.motionctrl.steps if frame < step.frame_end)
            ImageDraw.Draw(picture).text((14, 10), f'"{step.prompt}"', fill=(30, 34, 44), font_size=20)
            picture.save(scene.render.filepath)
        palette = "split[a][b];[a]palettegen=48[p];[b][p]paletteuse=dither=none"
        inputs = ["-framerate", str(FPS), "-i", f"{scratch}/%04d.png"]
        subprocess.run(
            [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y", *inputs, "-vf", palette, options.output],
            check=True,
        )


if __name__ == "__main__":
    main()
