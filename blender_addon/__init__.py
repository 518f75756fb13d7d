"""MotionCtrl for Blender. `build_addon.py` copies the backend, and its `core` package, in beside this file."""

import bpy

from . import operators, overrides, own_pose, panels, preferences, settings, tasks

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (preferences.Preferences, *settings.CLASSES, *operators.CLASSES, *panels.CLASSES)
)
_HANDLERS = (*tasks.HANDLERS, *own_pose.HANDLERS, (bpy.app.handlers.save_pre, overrides.before_saving))


def register() -> None:
    _register_classes()
    bpy.types.Scene.motionctrl = bpy.props.PointerProperty(type=settings.Settings)
    bpy.types.Object.motionctrl = bpy.props.PointerProperty(
        type=settings.Character, override=overrides.OVERRIDABLE
    )
    for handlers, handler in _HANDLERS:
        handlers.append(handler)
    tasks.register()


def unregister() -> None:
    tasks.unregister()
    for handlers, handler in _HANDLERS:
        handlers.remove(handler)
    del bpy.types.Scene.motionctrl
    del bpy.types.Object.motionctrl
    _unregister_classes()
