"""Lists a module's functions by Python's own parser, for the adapter to hold its grammar against."""

import ast
import warnings

from ..protocol import Function


def functions_in(source: bytes) -> list[Function]:
    """In source order. Raises `SyntaxError` if the source is not Python."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = ast.parse(source)
    found: list[Function] = []
    pending: list[tuple[ast.AST, str]] = [(module, "")]
    while pending:
        node, prefix = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            found.append({"qualname": prefix + node.name, "line": node.lineno, "last_line": node.end_lineno or 0})
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            prefix += f"{node.name}."
        pending += ((child, prefix) for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
    return sorted(found, key=lambda function: function["line"])
