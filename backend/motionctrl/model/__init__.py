"""HuMo263, the PRQ tokenizer, the planner and the language model."""
