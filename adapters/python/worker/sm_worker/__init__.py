"""The part of the Python adapter that runs inside the project's interpreter.

`main` starts pytest with `plugin`, which does the assignments that `protocol` describes: the `baseline`, or one `run`.
Meanwhile `loading` serves the mutant in place of its module, and `guard` watches what the tests do to files.

Tests may patch anything, so code that runs while they do takes `os` and the builtins from `unpatched`.
Private parts of pytest and coverage.py are used in `compat` alone.
"""
