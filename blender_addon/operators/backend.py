"""Operators that install, start and stop the backend."""

import bpy

from .. import tasks
from ..service import installing
from ..service.supervisor import supervisor
from .base import Reporting, Working


class Installing(Working):
    def offer(self) -> str:
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_confirm(
            self, event, message=self.offer(), confirm_text="Download"
        )


class InstallBackend(Installing):
    """Download the libraries that the model runs on, into a folder of the add-on's own"""

    bl_idname = "motionctrl.install_backend"
    bl_label = "Install Backend"

    def offer(self) -> str:
        build = installing.chosen_build()
        return f"For {build.label}: {build.sizes}. It comes from PyPI, PyTorch and Hugging Face."

    def begin(self, _context: bpy.types.Context) -> None:
        supervisor.install(installing.install_backend)
        tasks.lose_backend("Cancelled, to install the backend.")


class InstallCapture(Installing):
    """Download what is needed to read motion from videos and photos"""

    bl_idname = "motionctrl.install_capture"
    bl_label = "Install Capture"

    def offer(self) -> str:
        return f"About {installing.CAPTURE_MB + installing.POSE_MODELS_MB} MB to download, from PyPI and npm."

    def begin(self, _context: bpy.types.Context) -> None:
        supervisor.install(installing.install_capture)
        tasks.lose_backend("Cancelled, to install capture.")


class CancelJob(Reporting):
    """Stop this, and keep what there was before"""

    bl_idname = "motionctrl.cancel_job"
    bl_label = "Cancel"

    def run(self, context: bpy.types.Context) -> None:
        supervisor.cancel_job()
        tasks.tell("Cancelled.")


class StartBackend(Reporting):
    """Start the backend, or start it again"""

    bl_idname = "motionctrl.start_backend"
    bl_label = "Start Backend"

    def run(self, context: bpy.types.Context) -> None:
        tasks.lose_backend("Cancelled, to restart the backend.")
        supervisor.start()


class StopBackend(Reporting):
    """Stop the backend, and free its memory. The next request starts it again"""

    bl_idname = "motionctrl.stop_backend"
    bl_label = "Stop Backend"

    def run(self, context: bpy.types.Context) -> None:
        tasks.lose_backend("Cancelled, to stop the backend.")
        supervisor.stop()


CLASSES = (InstallBackend, InstallCapture, CancelJob, StartBackend, StopBackend)
