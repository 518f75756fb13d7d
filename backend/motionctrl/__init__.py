"""Character animation from a sentence."""
