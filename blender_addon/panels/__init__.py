"""The sidebar."""

from . import backend, character, directing, export, main

CLASSES = (*main.CLASSES, *directing.CLASSES, *character.CLASSES, *export.CLASSES, *backend.CLASSES)
