"""MotionCtrl for Blender. `build_addon.py` copies the backend, and its `core` package, in beside this file."""

import bpy

from . import operators, overrides, panels, preferences, settings, tasks

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (preferences.Preferences, *settings.CLASSES, *operators.CLASSES, *panels.CLASSES)
)


def register() -> None:
    _register_classes()
    bpy.types.Scene.motionctrl = bpy.props.PointerProperty(type=settings.Settings)
    bpy.types.Object.motionctrl = bpy.props.PointerProperty(
        type=settings.Character, override=overrides.OVERRIDABLE
    )
    bpy.app.handlers.save_pre.append(overrides.before_saving)
    tasks.register()


def unregister() -> None:
    tasks.unregister()
    bpy.app.handlers.save_pre.remove(overrides.before_saving)
    del bpy.types.Scene.motionctrl
    del bpy.types.Object.motionctrl
    _unregister_classes()
