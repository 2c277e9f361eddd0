"""Compares two texts of a module that differ only inside functions."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass
class Difference:
    """In the old text's line numbers."""

    changed: set[int] = field(default_factory=set)
    #: Where each line outside the changed bodies is now.
    moved: dict[int, int] = field(default_factory=dict)


def compare(old: bytes, new: bytes) -> Difference | None:
    """`None` if anything else differs."""
    try:
        old_pieces, new_pieces = _pieces(old), _pieces(new)
    except (SyntaxError, ValueError, RecursionError):
        return None
    if [kind for kind, _ in old_pieces] != [kind for kind, _ in new_pieces]:
        return None
    difference, old_line, new_line = Difference(), 1, 1
    for (kind, was), (_, now) in zip(old_pieces, new_pieces, strict=True):
        if was == now:
            difference.moved.update((old_line + offset, new_line + offset) for offset in range(len(was)))
        elif kind == "outside":
            return None
        else:
            difference.changed.update(range(old_line, old_line + len(was)))
        old_line, new_line = old_line + len(was), new_line + len(now)
    return difference


def _pieces(source: bytes) -> list[tuple[str, list[bytes]]]:
    """The lines, cut into the bodies of the outermost functions, less their docstrings, and what lies outside."""
    lines, pieces, done = source.splitlines(), [], 0
    for function in _outermost(ast.parse(source)):
        statements = function.body[ast.get_docstring(function) is not None :]
        if not statements or lines[statements[0].lineno - 1][: statements[0].col_offset].strip():
            continue
        start = min(part.lineno for part in (statements[0], *getattr(statements[0], "decorator_list", ()))) - 1
        end = function.end_lineno or start
        while _is_no_code(lines[start - 1]):
            start -= 1
        while end < len(lines) and _is_no_code(lines[end]):
            end += 1
        # Calling a generator runs none of its lines, so no line would show that it has stopped being one.
        yields = any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in _own_nodes(function))
        pieces += [("outside", lines[done:start]), ("generator" if yields else "function", lines[start:end])]
        done = end
    return [*pieces, ("outside", lines[done:])]


def _is_no_code(line: bytes) -> bool:
    return line.strip()[:1] in (b"", b"#")


def _outermost(node: ast.AST) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _outermost(child)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    pending = [*ast.iter_child_nodes(node)]
    while pending:
        yield (inner := pending.pop())
        if not isinstance(inner, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            pending += ast.iter_child_nodes(inner)
