"""The backend's state, and its settings."""

import bpy

from ..preferences import preferences
from ..service import environment
from ..service.installing import chosen_build, nvidia_gpu
from ..service.supervisor import supervisor
from ..tasks import state
from .common import Section, paragraph


def draw_backend_status(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    """One line while all is well; else what is wrong, and the button that mends it."""
    state.panel_seen = True
    if supervisor.job:
        share, doing = supervisor.job.progress()
        row = layout.row(align=True)
        row.progress(factor=share, text=doing)
        row.operator("motionctrl.cancel_job", text="", icon="CANCEL")
    elif state.device:
        layout.label(text=f"Backend ready ({state.device.upper()})", icon="LINKED")
    elif preferences().access_file:
        paragraph(layout, context, state.trouble or "Connecting to the studio's backend...", "UNLINKED")
    elif environment.installed() is None:
        box = layout.box()
        paragraph(box, context, f"The model needs its libraries, once: {chosen_build().sizes}.", "IMPORT")
        _draw_install(box)
    elif supervisor.stopped:
        paragraph(layout, context, supervisor.problem or "The backend is stopped.", "UNLINKED")
        layout.operator("motionctrl.start_backend", icon="PLAY")
    else:
        layout.label(text="Starting the backend...", icon="TIME")


def _draw_install(layout: bpy.types.UILayout, text: str = "Install Backend") -> None:
    if nvidia_gpu():
        layout.prop(preferences(), "use_gpu")
    draw_download(layout, "motionctrl.install_backend", text)


def draw_download(layout: bpy.types.UILayout, operator: str, text: str) -> None:
    if not bpy.app.online_access:
        layout.operator("extensions.userpref_allow_online", text="Allow Online Access", icon="INTERNET")
    row = layout.row()
    row.enabled = bpy.app.online_access
    row.operator(operator, text=text)


def draw_backend_settings(layout: bpy.types.UILayout) -> None:
    layout.prop(preferences(), "access_file")
    layout.prop(preferences(), "library")
    if environment.installed():
        row = layout.row(align=True)
        row.operator("motionctrl.start_backend", text="Restart" if supervisor.process else "Start")
        row.operator("motionctrl.stop_backend", text="Stop")
        _draw_install(layout, "Install Again")


class MOTIONCTRL_PT_backend(Section, bpy.types.Panel):
    bl_label = "Backend"

    def draw(self, _context: bpy.types.Context) -> None:
        draw_backend_settings(self.layout)


CLASSES = (MOTIONCTRL_PT_backend,)
