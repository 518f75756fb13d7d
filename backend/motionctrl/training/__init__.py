"""Training of the tokenizer, the planner and the language model."""
