"""One run of some tests, with a mutant or with none."""
