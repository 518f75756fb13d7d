"""Skeletons and bone maps, as data. Packaged as `motionctrl.core.rigs`."""
