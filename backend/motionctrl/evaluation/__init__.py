"""Measures of generated motion. Nothing here takes part in training or generation."""
