"""Operators that write files for engines."""

from dataclasses import replace
from pathlib import Path

import bpy
from bpy.props import BoolProperty, StringProperty

from .. import layers, tasks
from ..core.errors import MotionCtrlError
from ..core.files import check_writable
from ..core.names import clean_name, numbered_names, read_prompts
from ..core.requests import Result
from ..export.writing import Options, export, files_for
from ..keying import Style, new_take
from ..panels.export import draw_export_options
from ..recipes import Recipe
from ..rigging.rig import Rig, active_armature
from ..settings import actions_property, engine_property, travel_property
from ..tasks import Task
from .base import HIDDEN, Asking, FileChoosing, Reporting, active_rig, chosen_path
from .generating import panel_seconds, recipe_for


class WithPreset(Reporting):
    engine: engine_property(options=HIDDEN)
    travel: travel_property(options=HIDDEN)

    def preset(self, context: bpy.types.Context) -> Options:
        return Options(self.option(context, "engine"), self.option(context, "travel"), self.overwrite)


class Export(FileChoosing, WithPreset):
    actions: actions_property(options=HIDDEN)

    def suggestion(self, context: bpy.types.Context) -> str:
        armature = active_armature(context)
        take = armature and context.scene.motionctrl.actions == "PRESENT" and layers.take_of(armature)
        return clean_name(take.action.name if take else armature.name if armature else "character")

    def draw(self, context: bpy.types.Context) -> None:
        draw_export_options(self.layout, context)
        if context.scene.motionctrl.actions != "PRESENT":
            self.layout.prop(self, "overwrite")

    def run(self, context: bpy.types.Context) -> None:
        rig, path, options = active_rig(context), self.path(), self.preset(context)
        files = files_for(rig, path, self.option(context, "actions"))
        # The file browser has asked about this one name, and about no other.
        options = replace(options, overwrite=options.overwrite or (self.confirmed and list(files) == [path]))
        export(context.scene, rig, files, options)
        tasks.tell(
            f"Exported {next(iter(files)).name}." if len(files) == 1 else f"Exported {len(files)} files."
        )


class ExportFbx(Export):
    """Export the character and its animation for a game engine"""

    bl_idname = "motionctrl.export_fbx"
    bl_label = "Export FBX"
    suffix = ".fbx"

    filter_glob: StringProperty(default="*.fbx", options={"HIDDEN"})


class ExportGltf(Export):
    """Export the character and its animation as binary glTF"""

    bl_idname = "motionctrl.export_gltf"
    bl_label = "Export glTF"
    suffix = ".glb"

    filter_glob: StringProperty(default="*.glb", options={"HIDDEN"})


class ExportBvh(Export):
    """Export the skeleton's animation"""

    bl_idname = "motionctrl.export_bvh"
    bl_label = "Export BVH"
    suffix = ".bvh"

    filter_glob: StringProperty(default="*.bvh", options={"HIDDEN"})


class ExportPrompts(WithPreset, Asking):
    """Make an FBX file for each line of a text file, with the panel's options. The scene is not changed"""

    bl_idname = "motionctrl.export_prompts"
    bl_label = "Export Prompts"

    prompts_file: StringProperty(options=HIDDEN)
    folder: StringProperty(options=HIDDEN)
    overwrite: BoolProperty(options=HIDDEN)

    def all_tasks(self, context: bpy.types.Context, rig: Rig) -> list[Task]:
        source = chosen_path(self.option(context, "prompts_file"), "a file of prompts")
        folder = chosen_path(self.option(context, "folder", "batch_folder"), "a folder for the files")
        scene, prompts, options = context.scene, read_prompts(source), self.preset(context)
        recipe = recipe_for(
            rig, scene, prompt="stands", seconds=panel_seconds(scene), seed=scene.motionctrl.seed
        )
        jobs = []
        for name, (line, prompt) in zip(numbered_names([text for _, text in prompts]), prompts, strict=True):
            check_writable(path := folder / f"{name}.fbx", options.overwrite)
            try:
                own = replace(recipe, request=replace(recipe.request, prompt=prompt))
            except MotionCtrlError as error:
                raise MotionCtrlError(f"{source.name}, line {line}: {error}") from error
            jobs.append(_exporting(own, path, options, len(prompts)))
        return jobs


def _exporting(recipe: Recipe, path: Path, options: Options, count: int) -> Task:
    def apply(rig: Rig, scene: bpy.types.Scene, result: Result) -> str:
        clip = rig.fitted(recipe.placed(result.clip))
        take = new_take(rig, path.stem, clip, recipe.first, Style(sparse=False))
        try:
            export(scene, rig, {path: {path.stem.partition("_")[2]: take}}, options)
        finally:
            bpy.data.actions.remove(take.action)
        return f"Exported {count} files to {path.parent}"

    return Task(recipe.request, apply, changes_scene=False)


CLASSES = (ExportFbx, ExportGltf, ExportBvh, ExportPrompts)
