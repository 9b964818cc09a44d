"""A model's configuration."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, NoReturn

from . import _core
from ._inputs import Path
from .errors import InputError
from .settings import HubSettings, checked

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _ReadOnly(dict[Any, Any]):
    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("assign a whole new id2label rather than changing this copy")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class MPNetConfig(_core.Config):
    """The fields of config.json, under transformers' names and with PaddleNLP's defaults."""

    def __init__(self, **fields: Any) -> None:
        super().__init__()
        label2id = fields.pop("label2id", None)
        if label2id and "id2label" not in fields:
            fields["id2label"] = {number: label for label, number in label2id.items()}
        if len({fields[name] for name in fields.keys() & {"num_labels", "num_classes"}}) > 1:
            raise InputError("num_labels and num_classes are one field, but differ")
        # Given both, the count is checked against the names.
        for name in sorted(fields, key=lambda name: name != "id2label"):
            if not isinstance(getattr(_core.Config, name, None), property):
                raise TypeError(f"MPNetConfig has no field {name!r}")
            setattr(self, name, fields[name])
        self.validate()
        if label2id and label2id != self.label2id:
            raise InputError("label2id is not the reverse of id2label")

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
        return _ReadOnly({label: number for number, label in self.id2label.items()})

    def __getattribute__(self, name: str) -> Any:
        """The extension gives copies, so a change to one would be lost."""
        value = super().__getattribute__(name)
        if name == "id2label":
            return _ReadOnly(value)
        return tuple(value) if name == "architectures" else value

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
