"""The language model's own sight: frames through SigLIP and a projector. See docs/capture.md."""
