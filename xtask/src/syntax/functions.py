"""functions.py FOLDER: prints the names of each file's functions as JSON, by Python's own parser.

A file that is not valid Python is removed.
"""

import ast
import json
import sys
import warnings
from pathlib import Path


def names_in(file: Path) -> list[str] | None:
    try:
        module = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        file.unlink()
        return None
    return [node.name for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]


warnings.simplefilter("ignore")
found = {file.name: names_in(file) for file in sorted(Path(sys.argv[1]).iterdir())}
print(json.dumps({file: names for file, names in found.items() if names is not None}))
