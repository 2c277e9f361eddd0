"""Prints what this interpreter has, without importing any of it."""

import importlib.metadata
import json
import platform
import sys


def version(package: str) -> "str | None":
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


print(
    json.dumps(
        {
            "python": platform.python_version(),
            "tag": sys.implementation.cache_tag,
            "pytest": version("pytest"),
            "coverage": version("coverage"),
            "django": version("django"),
        }
    )
)
