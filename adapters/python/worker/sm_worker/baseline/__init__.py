"""The run on the real code, and all that is learned from it."""
