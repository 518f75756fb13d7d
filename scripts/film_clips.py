"""Run in Blender's Python: `CLIPS FOLDER` films each .npz in Workbench, and puts its motion beside the video."""

import importlib
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

import imageio_ffmpeg
import numpy as np
from PIL import Image
from render_gif import stage
from sandbox import ROOT, leave

from motionctrl import load_clip, save_clip
from motionctrl.core import rotations as rot
from motionctrl.core.clip import MODEL_FPS, Y_UP_TO_Z_UP, Clip
from motionctrl.core.skeleton import NAMES, rest_positions

SIZE = (512, 384)
SKIN, HAIR = (0.62, 0.38, 0.26), (0.03, 0.02, 0.02)
# The material on each kind of joint: skin, hair, shirt or trousers. What is not named is shirt.
WORN = {"head": 0, "neck": 0, "elbow": 0, "wrist": 0, "ankle": 1, "foot": 1, "pelvis": 3, "hip": 3, "knee": 3}


def mannequin() -> Any:
    """The add-on's mannequin, with this package's core in place of its bundled one."""
    sys.modules["addon"] = package = ModuleType("addon")
    package.__path__ = [str(ROOT / "blender_addon")]
    sys.modules |= {
        name.replace("motionctrl", "addon"): module
        for name, module in sys.modules.items()
        if name.startswith("motionctrl.core")
    }
    return importlib.import_module("addon.mannequin").build_mannequin()


def dressed(surface: Any) -> Any:
    """The add-on's mannequin as a mesh, painted as a person in clothes."""
    import bpy

    mesh = bpy.data.meshes.new("Actor")
    mesh.from_pydata(surface.vertices.tolist(), [], surface.faces)
    for colour in (SKIN, HAIR, SKIN, SKIN):
        mesh.materials.append(material := bpy.data.materials.new("Cloth"))
        material.diffuse_color = (*colour, 1)
    for face, dark in zip(mesh.polygons, surface.materials, strict=True):
        joint = surface.weights[face.vertices[0]].argmax()
        _, up, forward = surface.vertices[face.vertices[0]] - rest_positions()[joint]
        hairy = NAMES[joint] == "head" and (dark or up > 0.07 + 0.9 * forward)
        face.material_index = 1 if hairy else WORN.get(NAMES[joint].rpartition("_")[2], 2)
    mesh.shade_smooth()
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Actor", mesh))
    return mesh


def aim_camera(clip: Clip, chance: np.random.Generator) -> None:
    """A still camera on any side, 0.8 to 2 m up, as near as shows the whole clip."""
    import bpy
    from mathutils import Vector

    camera, points = bpy.context.scene.camera, rot.rotate(Y_UP_TO_Z_UP, clip.positions).reshape(-1, 3)
    target, side = (points.min(0) + points.max(0)) / 2, chance.uniform(0, 2 * np.pi)
    camera.data.lens, height = chance.uniform(28, 50), chance.uniform(0.8, 2)
    for distance in np.arange(2, 30, 0.1):
        eye = np.array([target[0] + distance * np.cos(side), target[1] + distance * np.sin(side), height])
        turn = Vector(target - eye).to_track_quat("-Z", "Y")
        seen = (points - eye) @ np.array(turn.to_matrix())
        if (abs(seen[:, :2]) + 0.3 < -seen[:, 2:] * [18, 13.5] / camera.data.lens).all():
            break
    camera.location, camera.rotation_euler = eye, turn.to_euler()


def film(clips: dict[str, Clip], folder: Path) -> None:
    """It resumes."""
    chance = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        surface = mannequin()
        import bpy

        bpy.ops.wm.read_homefile(use_empty=True)
        stage()
        scene, mesh = bpy.context.scene, dressed(surface)
        scene.render.resolution_x, scene.render.resolution_y = SIZE
        scene.render.image_settings.file_format, scene.render.filepath = "BMP", f"{scratch}/frame.bmp"
        vertex, joint = np.nonzero(surface.weights)
        levers, weights = surface.vertices[vertex] - rest_positions()[joint], surface.weights[vertex, joint]
        for name, clip in clips.items():
            aim_camera(clip, chance)
            for material, brightest in zip(mesh.materials[2:], (0.5, 0.15), strict=True):
                material.diffuse_color = (*chance.uniform(0.02, brightest, 3), 1)
            if (truth := folder / f"{name}.npz").exists():
                continue
            video = imageio_ffmpeg.write_frames(truth.with_suffix(".mp4"), SIZE, fps=MODEL_FPS)
            video.send(None)
            for matrices, positions in zip(clip.world_matrices, clip.positions, strict=True):
                skinned = np.zeros_like(surface.vertices)
                moved = positions[joint] + np.einsum("vij,vj->vi", matrices[joint], levers)
                np.add.at(skinned, vertex, moved * weights[:, None])
                mesh.vertices.foreach_set("co", rot.rotate(Y_UP_TO_Z_UP, skinned).astype(np.float32).ravel())
                mesh.update()
                bpy.ops.render.render(write_still=True)
                video.send(Image.open(scene.render.filepath).convert("RGB").tobytes())
            video.close()
            save_clip(clip, truth)


if __name__ == "__main__":
    source, output = map(Path, sys.argv[1:])
    film({path.stem: load_clip(path) for path in sorted(source.iterdir())}, output)
    leave()
