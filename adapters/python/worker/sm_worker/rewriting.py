"""Brings the modules that pytest rewrites for their asserts under the loader too."""

import ast
import sys
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import pytest
from _pytest.assertion import rewrite

from .loader import Loader, is_bytecode_newer


def install(loader: Loader) -> None:
    exec_module = rewrite.AssertionRewritingHook.exec_module

    def exec_own_module(hook: Any, module: ModuleType) -> None:
        __tracebackhide__ = True
        path = str(module.__spec__ and module.__spec__.origin)
        file = loader.real(path)
        if not loader.is_own(file):
            return exec_module(hook, module)
        hook._rewritten_names[module.__name__] = Path(path)
        loader.announce(file)

        def build(source: bytes) -> CodeType:
            bytecode = rewrite.get_cache_dir(Path(path)) / (Path(path).stem + rewrite.PYC_TAIL)
            if file not in loader.overlays and is_bytecode_newer(bytecode, path):
                code = rewrite._read_pyc(Path(path), bytecode)
                if code and code.co_filename == path:
                    return code
            tracer = sys.gettrace()
            sys.settrace(None)
            try:
                tree = ast.parse(source, path)
                rewrite.rewrite_asserts(tree, source, path, hook.config)
                return compile(tree, path, "exec", dont_inherit=True)
            finally:
                sys.settrace(tracer)

        key = f"{path} {pytest.__version__} {hook.config.getini('enable_assertion_pass_hook')}"
        exec(loader.compile(file, key, build), module.__dict__)

    rewrite.AssertionRewritingHook.exec_module = exec_own_module  # type: ignore[method-assign,assignment]
