"""Measure capture: `render` films corpus clips in Blender's Workbench, and `score` compares what is captured."""

import argparse
import importlib
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import imageio_ffmpeg
import numpy as np
from PIL import Image
from render_gif import stage
from sandbox import ROOT, leave

from motionctrl import MotionCtrl, MotionCtrlError, load_clip, save_clip
from motionctrl.capture import capture_span, find_people
from motionctrl.capture.landmarks import LANDMARKS, LIMB_JOINTS
from motionctrl.capture.people import Span
from motionctrl.core import rotations as rot
from motionctrl.core.clip import MODEL_FPS, Y_UP_TO_Z_UP, Clip
from motionctrl.core.skeleton import NAMES, joints, rest_positions
from motionctrl.data.corpus import read_corpus
from motionctrl.evaluation.quality import jerks, mean_slide, slides

FRAMES, SIZE = 60, (512, 384)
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


def render(options: argparse.Namespace) -> None:
    """Film the middle three seconds of randomly drawn clips."""
    chance, takes = np.random.default_rng(0), read_corpus(options.corpus, options.split)
    clips = (takes[index].read() for index in chance.permutation(len(takes)))
    middles = (clip[(len(clip) - FRAMES) // 2 :][:FRAMES] for clip in clips if len(clip) >= FRAMES)
    film(
        {f"{n:02}": clip for n, clip in zip(range(options.clips), middles, strict=False)},
        options.folder,
        chance,
    )


def film(clips: dict[str, Clip], folder: Path, chance: np.random.Generator) -> None:
    """A video of each clip, with its motion beside it. It resumes, and ends the process."""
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
    leave()


def aligned_errors(points: np.ndarray, truth: np.ndarray, scaled: bool = False) -> np.ndarray:
    """Each frame's mean distance in mm, after that frame's best rotation and shift, and if asked, scale."""
    points, truth = (side - side.mean(1, keepdims=True) for side in (points, truth))
    left, _, right = np.linalg.svd(points.swapaxes(1, 2) @ truth)
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    points = points @ left @ right
    if scaled:
        points *= (points * truth).sum((1, 2), keepdims=True) / (points**2).sum((1, 2), keepdims=True)
    return 1000 * np.linalg.norm(points - truth, axis=-1).mean(1)


def compare(span: Span, clip: Clip, whole: Clip) -> dict[str, np.ndarray]:
    """Measures of one captured span, a value a frame. The estimator shares 12 joints with the skeleton."""
    truth = whole[round(span.start * MODEL_FPS) :][: len(clip)]
    shared = joints(*(LANDMARKS[mark] for mark in LIMB_JOINTS))
    raw = np.array([sighting.metres[LIMB_JOINTS] for sighting in span.sightings.values()])
    seen = whole.positions[[round(time * MODEL_FPS) for time in span.sightings]][:, shared]
    travels = [np.linalg.norm(each.pelvis[-1, ::2] - each.pelvis[0, ::2]) for each in (clip, truth)]
    return {
        "estimator, 12 joints (mm)": aligned_errors(raw, seen),
        "estimator, 12 joints, also scaled (mm)": aligned_errors(raw, seen, scaled=True),
        "capture, 12 joints (mm)": aligned_errors(clip.positions[:, shared], truth.positions[:, shared]),
        "capture, 22 joints (mm)": aligned_errors(clip.positions, truth.positions),
        "travel (cm)": 100 * np.array(travels[1:]),
        "travel's error (cm)": 100 * abs(np.diff(travels)),
        "slide (cm/s)": slides(clip),
        "jerk (m/s³)": jerks(clip),
        "true jerk (m/s³)": jerks(truth),
    }


def score(options: argparse.Namespace) -> None:
    """Capture every video in a folder, and compare those that have their motion beside them."""
    engine, rows, filmed = MotionCtrl(), [], 0
    for video in sorted(path for path in options.folder.iterdir() if path.suffix in (".mp4", ".mov")):
        began, truth = time.process_time(), video.with_suffix(".npz")
        filmed += FRAMES * truth.exists()
        try:
            spans = [span for person in find_people(video) for span in person.spans]
        except MotionCtrlError as error:
            print(error)
            continue
        clips = [capture_span(engine, span) for span in spans]
        found = ", ".join(f"{clip.seconds:.1f} s sliding {mean_slide(clip):.1f} cm/s" for clip in clips)
        print(f"{video.name}: {found}; {time.process_time() - began:.1f} s of CPU")
        if truth.exists():
            rows += [compare(span, clip, load_clip(truth)) for span, clip in zip(spans, clips, strict=True)]
    if rows:
        print(f"captured {sum(len(row['capture, 22 joints (mm)']) for row in rows)} of {filmed} frames")
        for name in rows[0]:
            print(f"{name}: {np.nanmean(np.concatenate([row[name] for row in rows])):.1f}")


def render_and_score(
    description: str, render: Callable[..., None], score: Callable[..., None]
) -> tuple[argparse.ArgumentParser, ...]:
    """A script's parser, and those of its two commands."""
    parser = argparse.ArgumentParser(description=description)
    commands = parser.add_subparsers(required=True)
    filming, scoring = (commands.add_parser(run.__name__, help=run.__doc__) for run in (render, score))
    filming.set_defaults(run=render)
    filming.add_argument("folder", type=Path)
    filming.add_argument("--corpus", type=Path, required=True)
    scoring.set_defaults(run=score)
    return parser, filming, scoring


def main() -> None:
    parser, filming, scoring = render_and_score(__doc__, render, score)
    filming.add_argument("--split", default="val")
    filming.add_argument("--clips", type=int, default=16)
    scoring.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
