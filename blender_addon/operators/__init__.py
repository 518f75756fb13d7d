"""The operators, under `bpy.ops.motionctrl`."""

from . import backend, basics, editing, exporting, generating, mapping, scenes, takes, words

CLASSES = tuple(
    operator
    for module in (basics, generating, takes, scenes, editing, words, mapping, exporting, backend)
    for operator in module.CLASSES
)
