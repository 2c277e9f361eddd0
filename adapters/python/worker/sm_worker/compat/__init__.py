"""All that the worker uses of the private parts of pytest, coverage.py and CPython.

Each part is checked for before it is used. Where one is missing, a slower way takes its place, and the user is told.
"""

import os

#: What the user should be told about the slower ways that were taken.
warnings: list[str] = []


def check(tool: str, part: str, *, is_there: bool) -> bool:
    """Whether a private part may be used. sm's own tests set the variable, to try the slower ways."""
    if is_there and "SM_TEST_WITHOUT_INTERNALS" not in os.environ:
        return True
    warnings.append(f"this version of {tool} has changed how it {part}, so sm takes a slower way")
    return False
