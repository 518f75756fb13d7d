"""Installing the backend, and keeping it running."""
