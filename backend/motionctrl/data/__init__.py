"""The corpus, its captions, and the training set made from them."""
