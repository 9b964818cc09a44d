"""What all models share: loading, copying and pickling."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from ._inputs import Path
from .errors import Error, ModelError
from .settings import checked

if TYPE_CHECKING:
    from typing_extensions import Self

Result = TypeVar("Result")


def saved_files(save: Callable[[str], None]) -> dict[str, bytes]:
    import pathlib
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        save(folder)
        files = (path for path in pathlib.Path(folder).rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def load_files(files: Mapping[str, bytes], load: Callable[[str], Result]) -> Result:
    """A loaded model outlasts its files."""
    import pathlib
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        for name, contents in files.items():
            pathlib.Path(folder, name).parent.mkdir(exist_ok=True)
            pathlib.Path(folder, name).write_bytes(contents)
        return load(folder)


def _stamp(folder: Path, depth: int = 2) -> int | None:
    """Changes whenever a file in the folder or its subfolders does. None if there is no folder."""
    try:
        with os.scandir(folder) as entries:
            return sum(
                (_stamp(entry, depth - 1) or 0) if entry.is_dir() else entry.stat().st_ctime_ns
                for entry in entries
                if depth > 1 or not entry.is_dir()
            )
    except (OSError, ValueError):
        return None


class Loaded:
    """Holds an object of the extension, which never changes, so copies share it."""

    _core_class: ClassVar[Any]
    _settings_kind: ClassVar[Any]

    def _load(self, model: Path, settings: Mapping[str, Any]) -> None:
        if not isinstance(model, str | os.PathLike):
            raise TypeError(f"the model must be a folder or a hub id, not {type(model).__name__}")
        self._name: str | None = os.fspath(model)
        self._settings = checked(settings, self._settings_kind)
        self._stamp = _stamp(model)
        self._core: Any = self._core_class(self._name, self._settings)
        if cache := self._settings.get("cache_dir"):
            self._settings["cache_dir"] = os.path.abspath(os.path.expanduser(cache))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._name!r})"

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()

    def _is_still_in(self, folder: str, revision: str) -> bool:
        try:
            return bool(self._core_class(folder, self._settings).source()[1] == revision)
        except Error:
            return False

    def __getstate__(self) -> dict[str, Any]:
        """The token stays behind, since pickles are stored and sent around."""
        state = dict(self.__dict__)
        state["_settings"] = {k: v for k, v in self._settings.items() if k != "token"}
        core = state.pop("_core")
        if self._name is not None:
            name, revision = core.source()
            untouched = not name.is_absolute() or _stamp(name) == self._stamp
            if untouched or self._is_still_in(name, revision):
                return state | {"_name": os.fspath(name), "revision": revision}
            if not hasattr(core, "save"):
                raise ModelError(f"{name} no longer holds this model, so it cannot be pickled")
        return state | {"_name": None, "files": saved_files(core.save)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        files, revision = state.pop("files", None), state.pop("revision", None)
        self.__dict__.update(state)
        if files is not None:
            self._core = load_files(files, lambda folder: self._core_class(folder, self._settings))
            return
        self._stamp = _stamp(state["_name"])
        self._core = self._core_class(self._name, self._settings | {"revision": revision})
        if self._core.source()[1] != revision:
            raise ModelError(f"{self._name} no longer holds the model that was pickled")
