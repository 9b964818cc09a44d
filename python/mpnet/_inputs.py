"""Brings users' columns and arrays into the few forms that the extension takes."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from .errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats: TypeAlias = NDArray[np.float32]

Texts: TypeAlias = str | Iterable[str]
Path: TypeAlias = str | os.PathLike[str]
OnProgress: TypeAlias = Callable[[int, int], object] | None


def as_list(column: Any, name: str) -> list[Any]:
    # Iterating over a table or a mapping would give its keys, and a set has no rows.
    table = hasattr(column, "columns") or hasattr(column, "column_names")
    if (
        table
        or isinstance(column, Mapping | set | frozenset | bytes | bytearray)
        or not _iterable(column)
    ):
        kind = "None" if column is None else f"of type {type(column).__name__}"
        remedy = "; give one of its columns" if table else ""
        raise TypeError(f"{name} is {kind}, but must be a str or a sequence of them{remedy}")
    for method in ("to_pylist", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def _iterable(value: Any) -> bool:
    return getattr(value, "ndim", 1) > 0 and (
        isinstance(value, Iterable) or hasattr(value, "__getitem__")
    )


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def to_tensor(array: Any) -> Any:
    import torch

    return torch.from_numpy(array)


def require_device(device: object, own: str = "cpu") -> None:
    if str(device) != own:
        raise InputError(f"device={device!r} is not supported; the model is on {own!r}")


def as_array(values: Any, name: str) -> NDArray[Any]:
    import numpy as np

    if isinstance(values, list | tuple) and values and is_tensor(values[0]):
        values = [as_array(row, name) for row in values]
    elif is_tensor(values):
        if values.requires_grad and sys.modules["torch"].is_grad_enabled():
            raise InputError(f"{name} requires a gradient, which would be lost here; detach it")
        values = values.detach().cpu()
        values = (values.float() if values.is_floating_point() else values).numpy()
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} has rows of different lengths") from error
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}")
    return array


def as_vectors(values: Any, name: str) -> Floats:
    """Rows × width. A contiguous float32 array is not copied."""
    import numpy as np

    array = as_array(values, name)
    if array.ndim not in (1, 2) or (array.size == 0 and array.ndim == 1):
        raise InputError(f"{name} has shape {array.shape}, but must be a vector or rows of them")
    if array.dtype in (np.int8, np.uint8):
        raise TypeError(f"{name} holds bytes, such as binary embeddings; compare float ones")
    return np.require(np.atleast_2d(array), np.float32, ["C", "A"])


def as_integers(values: Any, name: str) -> NDArray[np.int64]:
    import numpy as np

    array = as_array(values, name)
    if array.dtype.kind == "f" and not np.all(np.isfinite(array) & (array == np.round(array))):
        raise TypeError(f"{name} must hold whole numbers")
    return array.astype(np.int64, order="C", copy=not array.flags.aligned)
