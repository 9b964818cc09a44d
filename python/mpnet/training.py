"""Fine-tuning, pre-training and distillation, from files or from records in memory."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, cast

from . import _core
from ._inputs import Path, as_list
from ._progress import ProgressBar, note
from .config import MPNetConfig
from .errors import InputError
from .files import ExampleOptions
from .settings import EmbeddingSettings, checked

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._inputs import Floats

# A file, records with the fields that a file would have, a dict of columns, or a table.
Data: TypeAlias = Path | Iterable[Mapping[str, Any] | str] | Mapping[str, Any]


class TrainOptions(ExampleOptions, EmbeddingSettings, total=False):
    """The flags of `mpnet train`. Here `batch_size` counts examples."""

    model: Path  # For distill, the teacher.
    config: MPNetConfig | Path | None
    layers: int | list[int] | None  # So many of the teacher's, or these.
    student: Path | None
    labels: Sequence[str] | None
    freeze_encoder: bool
    epochs: int | None
    max_steps: int | None
    learning_rate: float | None
    head_learning_rate: float | None
    warmup: float | None
    weight_decay: float | None
    max_grad_norm: float | None
    dropout: float | None
    seed: int | None
    shuffle: bool
    activation_memory: float | None
    save_every: int | None
    overwrite: bool
    restart: bool


class Step(TypedDict):
    step: int  # From 1, like the epoch.
    steps: int
    epoch: int
    epochs: int
    loss: float
    learning_rate: float
    gradient_norm: float  # Before clipping.
    tokens: int
    seconds: float


class ComparedModel(TypedDict):
    parameters: int
    texts_per_second: float
    metrics: dict[str, float]  # Empty without `eval`.


class Comparison(TypedDict):
    teacher: ComparedModel
    student: ComparedModel
    texts: int  # Those that the speeds and the figures below are from.
    held_out: bool  # False if the corpus had no text to spare.
    cosine: float  # The mean, between their vectors or their centred logits.
    agreement: float | None  # For classes: the share with the same decision.


class TrainedModel(TypedDict):
    step: int
    epoch: int
    metrics: dict[str, float]  # Empty without `eval`.
    comparison: Comparison | None  # At the end of distill.


def _records(data: Any, name: str) -> Iterable[Any]:
    if isinstance(data, Mapping):
        columns = [as_list(column, f"{name}[{key!r}]") for key, column in data.items()]
        if len({len(column) for column in columns}) > 1:
            raise InputError(f"the columns of {name} differ in length")
        return (dict(zip(data, row, strict=True)) for row in zip(*columns, strict=True))
    if hasattr(data, "itertuples"):  # pandas
        return list(data.to_dict("records"))
    if hasattr(data, "to_dicts"):  # Polars
        return list(data.to_dicts())
    return list(data.to_pylist() if hasattr(data, "to_pylist") else data)


def _plain(value: Any) -> Any:
    """In JSON's types. A table marks a missing value with NaN, and may hold dates and arrays."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value))
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, str | int) else None


def _prepared(data: Data | None, name: str) -> Path | list[str] | None:
    if data is None or isinstance(data, str | os.PathLike):
        return data
    objects = [json.dumps(_plain(record)) for record in _records(data, name)]
    if not objects:
        raise InputError(f"{name} has no examples")
    return objects


class _Reporter:
    """Progress on standard error."""

    def __init__(self) -> None:
        self.bar: ProgressBar | None = None
        self.losses: list[float] = []

    def step(self, step: Step) -> None:
        if self.bar is None:
            self.bar = ProgressBar("training", "steps")
            self.bar.done_at_start = step["step"]
        self.losses = [*self.losses[-19:], step["loss"]]
        loss = sum(self.losses) / len(self.losses)
        detail = f", epoch {step['epoch']}/{step['epochs']}, loss {loss:.3g}"
        self.bar(step["step"], step["steps"], detail)

    def evaluation(self, model: TrainedModel) -> None:
        metrics = ", ".join(f"{name} {value:.4f}" for name, value in model["metrics"].items())
        note(f"epoch {model['epoch']}: {metrics}")


class Trainer:
    """Trains a model into `output`, a folder that transformers or sentence-transformers can
    load too. Making one checks every example and loads the model, but writes nothing."""

    def __init__(
        self,
        task: Literal[
            "classify", "regress", "tag", "answer", "choose", "mlm", "embed", "pretrain", "distill"
        ],
        train: Data,
        output: Path,
        *,
        eval: Data | None = None,
        **options: Unpack[TrainOptions],
    ) -> None:
        keywords = checked(options, TrainOptions)
        data = {"train": _prepared(train, "train"), "eval": _prepared(eval, "eval")}
        self._core = _core.Trainer(task, output, keywords | data)

    def train(
        self,
        *,
        on_step: Callable[[Step], object] | None = None,
        on_evaluation: Callable[[TrainedModel], object] | None = None,
        progress: bool = True,
    ) -> TrainedModel:
        """Runs once, and says which model it kept. An exception from a callback, or Ctrl-C, saves
        the state, and another Trainer with the same arguments carries on from it."""
        reporter = _Reporter()

        def both(own: Callable[[Any], None], given: Any) -> Callable[[Any], None]:
            def call(event: Any) -> None:
                if progress:
                    own(event)
                if given is not None:
                    given(event)

            return call

        result = self._core.train(
            both(reporter.step, on_step),
            both(reporter.evaluation, on_evaluation),
            both(note, None),
            ProgressBar("encoding", "texts") if progress else None,
        )
        return cast(TrainedModel, result)

    def gradients(self) -> dict[str, Floats]:
        """The last step's, before clipping, by the tensors' saved names. A vector is one row."""
        return self._core.gradients()
