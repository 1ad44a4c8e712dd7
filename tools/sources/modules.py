"""Imports the user's Python files, and says where their mistakes are."""

import importlib
import importlib.util
import inspect
import sys
import traceback
import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from agent_reach.tools.sources.source import SourceError
from agent_reach.tools.spelling import did_you_mean

# Like `sys.modules` and `sys.path`, which they describe, these belong to the process.
_loaded: dict[str, tuple[Path, Path, bytes]] = {}
"""For each of the user's modules: the folder that it was found in, its file, and what that held."""
_folders: list[str] = []


def load_function(reference: str, folder: Path) -> Callable[..., Any]:
    """The function that `people.py:attributes` or `acme.people:attributes` names."""
    target, _, name = reference.rpartition(":")
    if not target:
        raise SourceError(f'"{reference}" must name a file and a function in it, as in checks.py:issue_exists.')
    module = load_module(target, folder)
    function: Callable[..., Any] | None = getattr(module, name, None)
    if function is None or not callable(function):
        raise SourceError(f'{target} has no function "{name}".{did_you_mean(name, vars(module))}')
    return function


def load_module(target: str, folder: Path) -> ModuleType:
    """A file relative to `folder`, or an installed module. A file runs again if it or one that it imported changed."""
    path = (folder / target).resolve()
    if target.endswith(".py") and not path.is_file():
        others = (file.name for file in path.parent.glob("*.py"))
        raise SourceError(f"{path} does not exist.{did_you_mean(path.name, others)}")
    try:
        return _load_file(path) if target.endswith(".py") else importlib.import_module(target)
    except (Exception, SystemExit) as error:
        raise SourceError(_explain(error, target, path.parent)) from error


def located(function: Callable[..., Any], message: str) -> SourceError:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return SourceError(f"{code.co_filename}:{code.co_firstlineno}: {message}" if code else message)


def _load_file(path: Path) -> ModuleType:
    _enter(path.parent)
    name = _module_name(path)
    if name in sys.modules:
        return sys.modules[name]
    before = set(sys.modules)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    # Cached bytecode is trusted by size and whole seconds, so it would hide a quick edit.
    cached, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    finally:
        sys.dont_write_bytecode = cached
        for new in sys.modules.keys() - before:
            file = Path(getattr(sys.modules[new], "__file__", None) or "")
            top = path.parent / new.partition(".")[0]
            if file in (path, top.with_suffix(".py")) or file.is_relative_to(top):
                _loaded[new] = (path.parent, file, file.read_bytes())
    return module


def _enter(folder: Path) -> None:
    """Lets imports find this folder's files as they are now: after installed modules, but before other folders'."""
    if any(home != folder or not file.is_file() or file.read_bytes() != held for home, file, held in _loaded.values()):
        for name in _loaded:
            sys.modules.pop(name, None)
        _loaded.clear()
    installed = [entry for entry in sys.path if entry not in _folders]
    _folders[:] = [entry for entry in dict.fromkeys([str(folder), *_folders]) if entry not in installed]
    sys.path[:] = installed + _folders
    importlib.invalidate_caches()


def _module_name(path: Path) -> str:
    """Its own name, so that a sibling's import shares it, unless that is taken, as `calendar` is."""
    if path.stem in _loaded and _loaded[path.stem][1] == path:
        return path.stem
    if path.stem.isidentifier() and path.stem not in sys.modules:
        spec = importlib.util.find_spec(path.stem)
        if spec and spec.origin == str(path):
            return path.stem
    return f"_reach_{zlib.crc32(bytes(path)):x}"


def _explain(error: BaseException, target: str, folder: Path) -> str:
    if isinstance(error, SyntaxError):
        return f"{error.filename}:{error.lineno}: {error.msg}"
    if isinstance(error, ModuleNotFoundError) and error.name == target:
        return f'No module "{target}" is installed. To load a file, give its whole name, as in {target}.py.'
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        frame
        for frame in frames
        if Path(frame.filename).is_relative_to(folder) and "site-packages" not in frame.filename
    ]
    frame = (own or frames)[-1]
    return f"{frame.filename}:{frame.lineno}: {type(error).__name__}: {error}"
