"""The part of the Python adapter that runs inside the project's interpreter.

Tests may patch anything, so functions that are called while they run are bound at import.
"""
