"""The operators, under `bpy.ops.motionctrl`."""

from . import (
    backend,
    basics,
    capturing,
    editing,
    exporting,
    generating,
    mapping,
    scenes,
    takes,
    teaching,
    words,
)

CLASSES = tuple(
    operator
    for module in (
        basics,
        generating,
        takes,
        scenes,
        editing,
        words,
        mapping,
        exporting,
        capturing,
        teaching,
        backend,
    )
    for operator in module.CLASSES
)
