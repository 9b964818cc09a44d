"""Whole checkpoints, whatever their head."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _core
from ._inputs import Path
from .settings import HubSettings, checked

if TYPE_CHECKING:
    import pathlib

    from typing_extensions import Unpack


def download(model: Path = _core.DEFAULT_MODEL, **settings: Unpack[HubSettings]) -> pathlib.Path:
    """Fetches a model, or moves it to its branch's newest commit, and gives its folder."""
    return _core.download(model, checked(settings, HubSettings))


def convert(model: Path, folder: Path, **settings: Unpack[HubSettings]) -> None:
    """Writes any readable checkpoint into a new or empty folder, with safetensors weights."""
    _core.convert(model, folder, checked(settings, HubSettings))
