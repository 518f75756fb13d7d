"""The sidebar."""

from . import backend, character, directing, export, main

CLASSES = (*main.CLASSES, *export.CLASSES, *directing.CLASSES, *character.CLASSES, *backend.CLASSES)
