"""Operators that install, start and stop the backend."""

import time

import bpy

from .. import tasks
from ..service.installing import chosen_build
from ..service.supervisor import supervisor
from .base import Reporting


class InstallBackend(Reporting):
    """Download the libraries that the model runs on, into a folder of the add-on's own"""

    bl_idname = "motionctrl.install_backend"
    bl_label = "Install Backend"
    waits = True

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.waits, build = False, chosen_build()
        message = f"For {build.label}: {build.sizes}. It comes from PyPI, PyTorch and Hugging Face."
        return context.window_manager.invoke_confirm(self, event, message=message, confirm_text="Download")

    def run(self, context: bpy.types.Context) -> None:
        tasks.stop("Cancelled, to install the backend.")
        supervisor.install(chosen_build())
        tasks.tell("")
        while self.waits and supervisor.installation:
            time.sleep(0.1)
            tasks.advance_installation()


class StartBackend(Reporting):
    """Start the backend, or start it again"""

    bl_idname = "motionctrl.start_backend"
    bl_label = "Start Backend"

    def run(self, context: bpy.types.Context) -> None:
        tasks.lose_backend("Cancelled, to restart the backend.")
        supervisor.start()


class StopBackend(Reporting):
    """Stop the backend, or its installation, and free its memory. The next request starts it again"""

    bl_idname = "motionctrl.stop_backend"
    bl_label = "Stop Backend"

    def run(self, context: bpy.types.Context) -> None:
        tasks.lose_backend("Cancelled, to stop the backend.")
        supervisor.shut_down()


CLASSES = (InstallBackend, StartBackend, StopBackend)
