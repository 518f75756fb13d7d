"""Bringing a user's own motion into a corpus."""
