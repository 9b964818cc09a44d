"""The keywords that load a model. Each is the command's flag of that name, and None its default."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._inputs import Path


class HubSettings(TypedDict, total=False):
    revision: str | None
    cache_dir: Path | None
    offline: bool | None
    local_files_only: bool | None  # The same, under transformers' name.
    token: str | bool | None  # True is the stored one, as None is, and False none.


class SpeedSettings(TypedDict, total=False):
    compute_type: Literal["auto", "float32", "int16", "int8", "float16", "bfloat16"] | None
    device: str | None
    threads: int | None
    batch_size: int | None  # In tokens.


class TokenizerSettings(HubSettings, total=False):
    threads: int | None


class ModelSettings(HubSettings, SpeedSettings, total=False):
    pass


class TaskSettings(ModelSettings, total=False):
    max_length: int | None
    overflow: Literal["truncate", "error", "mean"] | None


class ClassifierSettings(TaskSettings, total=False):
    prompt: str | None


class EmbeddingSettings(ClassifierSettings, total=False):
    stride: int | None
    pooling: str | Sequence[str] | None
    normalize: bool | None


def checked(settings: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    """Refuses a keyword that the class would ignore."""
    if unknown := sorted(settings.keys() - kind.__optional_keys__):
        known = ", ".join(sorted(kind.__optional_keys__))
        raise TypeError(f"unexpected setting {unknown[0]!r}; these are taken: {known}")
    plain = dict(settings)
    if plain.pop("local_files_only", None):
        plain["offline"] = True
    if isinstance(plain.get("token"), bool):
        plain["token"] = None if plain["token"] else ""
    if isinstance(plain.get("column"), list | tuple):
        plain["column"] = ",".join(plain["column"])
    return plain
