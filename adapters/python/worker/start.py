"""Starts the worker. The adapter runs this file with the project's own interpreter."""

import os
import sys


def _compile_once() -> None:
    """The package is sm's own, so PYTHONDONTWRITEBYTECODE need not slow down each start."""
    package = os.path.join(os.path.dirname(__file__), "sm_worker")
    compiled = os.path.join(package, "__pycache__", f"plugin.{sys.implementation.cache_tag}.pyc")
    if sys.dont_write_bytecode and not os.path.exists(compiled):
        import compileall

        compileall.compile_dir(package, quiet=2)


if __name__ == "__main__":
    _compile_once()
    from sm_worker.main import main

    main()
