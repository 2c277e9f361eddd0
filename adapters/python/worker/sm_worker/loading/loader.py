"""Serves the project's modules: mutants from memory, and the rest without writing bytecode beside them.

Child processes import this too, so it imports only what every interpreter has loaded already.
"""

from __future__ import annotations

import _imp
import io
import sys
from _frozen_importlib_external import SourceFileLoader, spec_from_file_location
from io import FileIO

from ..unpatched import __builtins__, os  # noqa: F401
from .store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

    from ..protocol import LoaderSettings


def module_namespaces() -> list[tuple[str, dict[str, Any]]]:
    """The file and the globals of each loaded module, without waking those that load lazily."""
    modules = (module for module in list(sys.modules.values()) if issubclass(type(module), type(sys)))
    namespaces = (object.__getattribute__(module, "__dict__") for module in modules)
    return [(space["__file__"], space) for space in namespaces if isinstance(space.get("__file__"), str)]


class Loader:
    """Knows each module by its real path."""

    def __init__(self, settings: LoaderSettings) -> None:
        targets, sandbox = settings["targets"], settings["sandbox"]
        self.root = os.path.join(settings["root"], "")
        self.targets = frozenset(targets)
        #: For each file that is served from elsewhere, the scratch file that holds its text.
        self.overlays: dict[str, str] = {}
        #: The files that were loaded, and for each target the code that Python's own loader gave.
        self.loaded: dict[str, list[CodeType]] = {}
        #: Called before each target is loaded.
        self.before_target: Callable[[], None] = lambda: None
        #: Called before any of the project's modules first runs.
        self.on_new_module: Callable[[], None] = lambda: None
        #: Called with the path of each target before it runs.
        self.on_target: Callable[[str], None] = lambda _file: None
        #: May change the code of each target that Python's own loader gives.
        self.rewrite: Callable[[str, CodeType], CodeType] = lambda _file, code: code
        #: The targets that were loaded in some other way.
        self.opaque: set[str] = set()
        #: Called when a target gets its overlay.
        self.on_overlay: Callable[[], None] = lambda: None
        #: Called when an overlay does not compile.
        self.on_syntax_error: Callable[[SyntaxError], None] = lambda _error: None
        #: From each path that a target was loaded by, to its real path.
        self.spellings = {file: file for file in targets}
        self.store = Store(settings["cache"] or settings["scratch"], self.root)
        self._scratch = Store(settings["scratch"])
        self._sandbox, self._top = sandbox["folder"], os.path.join(sandbox["top"], "")
        self._real_paths: dict[str, str] = {}

    def real(self, path: str) -> str:
        if not os.path.isabs(path):
            return os.path.realpath(path)
        if path not in self._real_paths:
            folder, name = os.path.split(path)
            is_plain = name.endswith(".py") and not os.path.islink(path)
            file = os.path.join(self.real(folder), name) if is_plain else os.path.realpath(path)
            self._real_paths[path] = file
            if file in self.targets:
                self.spellings[path] = file
        return self._real_paths[path]

    def has_loaded(self, path: str) -> bool:
        """Whether a module's `__file__` is one of the project's."""
        return (self._real_paths.get(path) if os.path.isabs(path) else os.path.realpath(path)) in self.loaded

    def is_own(self, file: str) -> bool:
        """Whether a real path is the project's own code, and not something installed inside its folder."""
        return file in self.targets or (file.startswith(self.root) and not self.is_installed(file))

    def is_installed(self, file: str) -> bool:
        """Whether a path lies in a folder such as `site-packages`. Folders above the project do not count."""
        return "-packages/" in file.removeprefix(self.root)

    def install(self) -> None:
        get_code, open_code = SourceFileLoader.get_code, io.open_code

        def get_own_code(loader: Any, name: str) -> Any:
            path = loader.get_filename(name)
            file = self.real(path)
            if not self.is_own(file):
                return get_code(loader, name)
            self.announce(file, is_plain=type(loader) is SourceFileLoader)
            if type(loader) is not SourceFileLoader:
                # Another tool rewrites this module, so its code is neither cached nor swapped.
                return self.compile(file, path, None, lambda source: loader.source_to_code(source, path))
            code = self.compile(file, path, "plain", lambda source: loader.source_to_code(source, path))
            if file in self.targets:
                code = self.rewrite(file, code)
                self.loaded[file].append(code)
            return code

        def open_own_code(path: str) -> Any:
            """`runpy.run_path` reads a script through this."""
            file = self.real(os.fspath(path))
            if file in self.targets:
                self.announce(file)
            return io.BytesIO(self._encoded(file)) if file in self.overlays else open_code(path)

        SourceFileLoader.get_code = get_own_code  # type: ignore[method-assign,assignment]
        io.open_code = open_own_code
        sys.path[:] = map(self._in_copy, sys.path)
        sys.meta_path.insert(0, self)

    def announce(self, file: str, *, is_plain: bool = False) -> None:
        if file in self.targets:
            self.before_target()
        if file not in self.loaded:
            self.loaded[file] = []
            self.on_new_module()
        if file in self.targets:
            if not is_plain:
                self.opaque.add(file)
            self.on_target(file)
            if file in self.overlays:
                self.show_overlay(file)

    def show_overlay(self, file: str) -> None:
        """Gives the overlay to `inspect` too, for tools such as typeguard that compile a function again."""
        import linecache

        with FileIO(self.overlays[file]) as stream:
            lines = io.StringIO(stream.readall().decode("utf-8-sig"), None).readlines()
        for path in [path for path, real in self.spellings.items() if real == file]:
            # With no time given, the entry is never checked against the file.
            linecache.cache[path] = (0, None, lines, path)
        self.on_overlay()

    def compile(self, file: str, path: str, kind: str | None, build: Callable[[bytes], CodeType]) -> CodeType:
        """Builds the code of `file`, loaded as `path`, or finds it by its content and its `kind` of build.

        An overlay's code never leaves the scratch folder.
        """
        if is_overlay := file in self.overlays:
            source, build = self._encoded(file), self._without_warnings(build)
        else:
            with FileIO(file) as stream:
                source = stream.readall()
        if kind is None:
            return build(source)
        store = self._scratch if is_overlay else self.store
        code = store.find(f"{path} {kind} {sys.flags.optimize}", source, lambda: build(source))
        # It may come from another checkout. Python does the same for bytecode that has moved.
        _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
        return code

    def _without_warnings(self, build: Callable[[bytes], CodeType]) -> Callable[[bytes], CodeType]:
        """A mutant may hold `x is 0`, and that warning must not count as a test noticing."""

        def build_quietly(source: bytes) -> CodeType:
            import warnings

            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    return build(source)
            except SyntaxError as error:
                self.on_syntax_error(error)
                raise

        return build_quietly

    def _encoded(self, file: str) -> bytes:
        """The overlay, in the encoding that its first lines declare."""
        with FileIO(self.overlays[file]) as stream:
            source = stream.readall()
        if source.isascii() or b"coding" not in b"".join(source.split(b"\n", 2)[:2]):
            return source
        import tokenize

        head = io.BytesIO(source[:4096].decode("ascii", "ignore").encode())
        return source.decode().encode(tokenize.detect_encoding(head.readline)[0], "backslashreplace")

    def _in_copy(self, path: str) -> str:
        """Where a path into the user's checkout leads in the sandbox. What is installed there is not copied."""
        real = self.real(path) if os.path.isabs(path) else ""
        moved = self._sandbox + real
        return moved if f"{real}/".startswith(self._top) and self.real(moved).startswith(self._sandbox) else path

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Turns an editable install's answers from the user's checkout to the sandbox."""
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        finders = (finder for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec is None:
            return None
        # The folders of a namespace package follow `sys.path`, unless an installer has listed them.
        folders = spec.submodule_search_locations
        if folders and (moved_folders := [*map(self._in_copy, folders)]) != [*folders]:
            spec.submodule_search_locations = moved_folders
        origin = str(spec.origin)
        if not origin.endswith(".py") or (moved := self._in_copy(origin)) == origin:
            return spec
        if not os.path.exists(moved):
            raise ModuleNotFoundError(f"No module named {name!r} in this commit", name=name)
        return spec_from_file_location(name, moved)
