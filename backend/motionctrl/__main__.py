"""`python -m motionctrl`."""

from motionctrl.cli import program

program()
