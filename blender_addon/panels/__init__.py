"""The sidebar."""

from . import backend, character, directing, export, learning, main

CLASSES = (
    *main.CLASSES,
    *export.CLASSES,
    *directing.CLASSES,
    *character.CLASSES,
    *learning.CLASSES,
    *backend.CLASSES,
)
