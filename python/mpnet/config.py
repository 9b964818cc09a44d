"""A model's configuration."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from . import _core
from ._inputs import Path
from .settings import HubSettings, checked

if TYPE_CHECKING:
    from typing_extensions import Unpack


class MPNetConfig(_core.Config):
    """The fields of config.json, under transformers' names and with PaddleNLP's defaults."""

    def __init__(self, **fields: Any) -> None:
        super().__init__()
        # Given both, the count is checked against the names.
        for name in sorted(fields, key=lambda name: name != "id2label"):
            if not isinstance(getattr(_core.Config, name, None), property):
                raise TypeError(f"MPNetConfig has no field {name!r}")
            setattr(self, name, fields[name])
        self.validate()

    @classmethod
    def from_pretrained(
        cls, model: Path = _core.DEFAULT_MODEL, **settings: Unpack[HubSettings]
    ) -> MPNetConfig:
        """From a folder or a hub id. The weights are neither read nor downloaded."""
        return cls._of(_core.Config.load(model, checked(settings, HubSettings)))

    @classmethod
    def from_json_file(cls, path: Path) -> MPNetConfig:
        return cls._of(_core.Config.read(path))

    @classmethod
    def from_json_string(cls, text: str) -> MPNetConfig:
        return cls._of(_core.Config.parse(text))

    @classmethod
    def _of(cls, values: _core.Config, frozen: bool = False) -> MPNetConfig:
        config = cls.__new__(cls)
        _core.Config.__init__(config, values)
        config.__dict__["_frozen"] = frozen
        return config

    def to_dict(self) -> dict[str, Any]:
        return dict(json.loads(self.to_json_string()))

    @property
    def label2id(self) -> dict[str, int]:
        return {label: number for number, label in self.id2label.items()}

    def __setattr__(self, name: str, value: Any) -> None:
        if self.__dict__.get("_frozen"):
            raise AttributeError(
                "a model's configuration cannot change; make a new model from a copy of it"
            )
        if not isinstance(getattr(_core.Config, name, None), property):
            raise AttributeError(f"MPNetConfig has no field {name!r} to set")
        try:
            if name == "id2label" and isinstance(value, dict):
                value = {int(number): label for number, label in value.items()}
            super().__setattr__(name, value)
        except TypeError:
            raise TypeError(f"{name} cannot be {value!r}") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MPNetConfig) and self.to_dict() == other.to_dict()

    def __reduce__(self) -> tuple[Any, ...]:
        return MPNetConfig.from_json_string, (self.to_json_string(),)

    def __repr__(self) -> str:
        return f"MPNetConfig {self.to_json_string()}"
