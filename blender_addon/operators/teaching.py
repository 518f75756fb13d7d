"""Collecting the user's own actions, teaching them to a copy of the model, and choosing a model."""

import os
import tempfile
from pathlib import Path

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty

from .. import layers, library, reading, tasks
from ..core.amass import write_amass
from ..core.errors import MotionCtrlError
from ..core.names import distinct_names
from ..export.writing import takes_of
from ..preferences import preferences
from ..rigging.rig import scene_fps
from ..service.supervisor import supervisor
from .base import HIDDEN, Reporting, Working, active_rig


class OnCorpus(Working):
    corpus: StringProperty(options=HIDDEN)

    def filled_folder(self, context: bpy.types.Context) -> Path:
        folder = library.corpus_folder(name := self.option(context, "corpus"))
        if not folder.exists():
            raise MotionCtrlError(f"The corpus '{name}' is empty; add some actions to it first.")
        return folder


class AddToCorpus(OnCorpus):
    """Add the present action to the corpus, with the caption. Without one, or for all actions, the name is used"""

    bl_idname = "motionctrl.add_to_corpus"
    bl_label = "Add to Corpus"

    caption: StringProperty(options=HIDDEN)
    all_actions: BoolProperty(options=HIDDEN)

    def begin(self, context: bpy.types.Context) -> None:
        supervisor.check_free()
        rig, fps = active_rig(context), scene_fps(context.scene)
        takes = takes_of(rig) if self.all_actions else [layers.present_take(rig.object)]
        scratch = tempfile.TemporaryDirectory()  # it goes when the job does
        (source := Path(scratch.name, Path(bpy.data.filepath or "Blender").stem)).mkdir()
        caption = "" if self.all_actions else self.option(context, "caption")
        for take, name in zip(takes, distinct_names(take.action.name for take in takes), strict=True):
            write_amass(reading.read(rig, reading.whole_range(rig, take), fps, take), source / f"{name}.npz")
            (source / f"{name}.txt").write_text(
                f"{caption}##0#0" if caption.strip() else "", encoding="utf-8"
            )

        def finish(output: list[str]) -> str:
            scratch.cleanup()
            skipped = [
                line.replace(f"{source}{os.sep}", "") for line in output if line.startswith("skipped ")
            ]
            return "; ".join([output[-1].rstrip("."), *skipped[:5]]) + "."

        corpus = library.corpus_folder(self.option(context, "corpus"))
        supervisor.run("Adding", ["corpus", "add", source, "-o", corpus, "--jobs=1"], finish)


class ReportCorpus(OnCorpus):
    """Look the corpus over, in a web browser"""

    bl_idname = "motionctrl.report_corpus"
    bl_label = "Report"

    def begin(self, context: bpy.types.Context) -> None:
        page = (corpus := self.filled_folder(context)) / "report.html"

        def finish(_output: list[str]) -> str:
            if not bpy.app.background:
                bpy.ops.wm.url_open(url=page.as_uri())
            return f"The report is {page}"

        supervisor.run("Writing the report", ["corpus", "report", corpus, "-o", page, "--force"], finish)


class Teach(OnCorpus):
    """Teach the corpus to a copy of the chosen model. It takes about five minutes, and you can go on working"""

    bl_idname = "motionctrl.teach"
    bl_label = "Teach"

    minutes: FloatProperty(min=0, options=HIDDEN)

    def begin(self, context: bpy.types.Context) -> None:
        corpus = self.filled_folder(context)
        model, length = (
            library.new_model_folder(corpus.name),
            [f"--minutes={self.minutes}"] * bool(self.minutes),
        )
        message = f"The model '{model.name}' is taught; choose it under Your Own Motion."
        supervisor.run("Teaching", ["teach", corpus, "-o", model, "--progress", *length], lambda _: message)


class ChooseModel(Reporting):
    """Use this model from now on"""

    bl_idname = "motionctrl.choose_model"
    bl_label = "Choose Model"

    model: StringProperty(options=HIDDEN)

    def run(self, context: bpy.types.Context) -> None:
        if self.model not in ("", *library.model_names()):
            raise MotionCtrlError(f"There is no model '{self.model}'.")
        preferences().model, context.preferences.is_dirty = self.model, True
        tasks.lose_backend("Cancelled, to change the model.")
        supervisor.stop()
        supervisor.problem, supervisor.stopped = "", False


CLASSES = (AddToCorpus, ReportCorpus, Teach, ChooseModel)
