"""Serves the modules of the project, with a mutant in place of one of them."""
