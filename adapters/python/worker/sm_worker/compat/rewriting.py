"""Brings the modules that pytest rewrites for their asserts under the loader too."""

import ast
import builtins
import sys
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import pytest
from _pytest.assertion import rewrite

from ..loading.loader import Loader
from ..unpatched import __builtins__, os  # noqa: F401
from . import check

_PARTS = ("AssertionRewritingHook", "PYC_TAIL", "_read_pyc", "get_cache_dir", "rewrite_asserts")


def _is_bytecode_newer(bytecode: Path, source: str) -> bool:
    """Python compares whole seconds, and so runs stale code after a quick edit of the same size."""
    try:
        return os.stat(bytecode).st_mtime_ns > os.stat(source).st_ctime_ns
    except OSError:
        return False


def install(loader: Loader) -> list[str]:
    """Gives the arguments that pytest needs. With plain asserts, all modules come through the loader anyway."""
    if not check("pytest", "rewrites asserts", is_there=all(hasattr(rewrite, part) for part in _PARTS)):
        return ["--assert=plain"]
    exec_module = rewrite.AssertionRewritingHook.exec_module

    def exec_own_module(hook: Any, module: ModuleType) -> None:
        __tracebackhide__ = True
        path = str(module.__spec__ and module.__spec__.origin)
        file = loader.real(path)
        if not loader.is_own(file):
            return exec_module(hook, module)
        getattr(hook, "_rewritten_names", {})[module.__name__] = Path(path)
        loader.announce(file)

        def build(source: bytes) -> CodeType:
            bytecode = rewrite.get_cache_dir(Path(path)) / (Path(path).stem + rewrite.PYC_TAIL)
            if file not in loader.overlays and _is_bytecode_newer(bytecode, path):
                code = rewrite._read_pyc(Path(path), bytecode)
                if code and code.co_filename == path:
                    return code
            tracer = sys.gettrace()
            if tracer:
                sys.settrace(None)
            try:
                tree = ast.parse(source, path)
                rewrite.rewrite_asserts(tree, source, path, hook.config)
                return compile(tree, path, "exec", dont_inherit=True)
            finally:
                if tracer:
                    sys.settrace(tracer)

        kind = f"{pytest.__version__} {hook.config.getini('enable_assertion_pass_hook')}"
        # Or else the module would get this one's own copy, which the tests' patches do not reach.
        module.__dict__.setdefault("__builtins__", vars(builtins))
        exec(loader.compile(file, path, kind, build), module.__dict__)

    rewrite.AssertionRewritingHook.exec_module = exec_own_module  # type: ignore[method-assign,assignment]
    return []
