"""Notices when the tests import another copy of a module, such as one that is installed."""

import os
import re

from ..loading.loader import Loader, module_namespaces
from ..protocol import printable


def other_copy(file: str, loader: Loader) -> str | None:
    """The file that was imported in place of `file`: one of the same name, with much the same functions."""
    top = os.path.dirname(file)
    while os.path.exists(os.path.join(top, "__init__.py")) and top != os.path.dirname(top):
        top = os.path.dirname(top)
    tail = file[len(top) :]
    for path, _ in module_namespaces():
        if path.endswith(tail) and loader.real(path) not in loader.targets:
            ours, theirs = _function_names(file), _function_names(path)
            if 2 * len(ours & theirs) > len(ours):
                return printable(path)
    return None


def _function_names(file: str) -> set[bytes]:
    try:
        with open(file, "rb") as stream:
            return set(re.findall(rb"\bdef\s+([^\s(\[]+)", stream.read()))
    except OSError:
        return set()
