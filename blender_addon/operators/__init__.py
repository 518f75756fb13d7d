"""The operators, under `bpy.ops.motionctrl`."""

from . import basics, editing, generating, scenes, words

CLASSES = (*basics.CLASSES, *generating.CLASSES, *scenes.CLASSES, *editing.CLASSES, *words.CLASSES)
