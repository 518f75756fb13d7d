"""Files for game engines. They are written from a baked copy of the character, so the scene stays as it was."""
