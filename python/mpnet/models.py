"""The base model and the five heads, on padded ids as in transformers and PaddleNLP."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict

from . import _core
from ._inputs import Path, as_array, as_integers, require_device
from ._loaded import Loaded
from .config import MPNetConfig
from .errors import InputError
from .settings import ModelSettings, SpeedSettings, checked

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Self, Unpack

    from ._inputs import Floats


class Inputs(TypedDict, total=False):
    attention_mask: ArrayLike | None  # Without one, the pad ids are masked.
    position_ids: ArrayLike | None
    token_type_ids: ArrayLike | None  # MPNet has no use for them.
    output_hidden_states: bool | None
    output_attentions: bool | None
    return_dict: bool | None  # The result serves as either.


class ModelOutput(tuple[Any, ...]):
    """A tuple whose items have names. A field that the call did not produce is None."""

    loss: float | None = None
    logits: Floats
    start_logits: Floats
    end_logits: Floats
    last_hidden_state: Floats
    pooler_output: Floats | None = None
    hidden_states: tuple[Floats, ...] | None = None
    attentions: tuple[Floats, ...] | None = None

    def __new__(cls, fields: dict[str, Any]) -> Self:
        output = super().__new__(cls, fields.values())
        output.__dict__.update(fields)
        return output

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.__dict__,)

    def __getitem__(self, key: Any) -> Any:
        return self.__dict__[key] if isinstance(key, str) else super().__getitem__(key)

    def __contains__(self, name: object) -> bool:
        return name in self.__dict__

    def keys(self) -> list[str]:
        return list(self.__dict__)

    def __repr__(self) -> str:
        return f"ModelOutput({', '.join(f'{k}={v!r}' for k, v in self.__dict__.items())})"


class MPNetPretrainedModel(Loaded):
    """The base of the six models. Any number of threads may share one."""

    _settings_kind = ModelSettings

    def __init__(
        self, config: MPNetConfig, *, seed: int = 0, **settings: Unpack[SpeedSettings]
    ) -> None:
        """With random weights, which depend on the seed alone."""
        if not isinstance(config, MPNetConfig):
            raise TypeError("give an MPNetConfig, or load a checkpoint with from_pretrained")
        self._name = None
        self._settings = checked(settings, SpeedSettings)
        self._core = self._core_class.make(config, self._settings | {"seed": seed})

    @classmethod
    def from_pretrained(
        cls, model: Path = _core.DEFAULT_MODEL, **settings: Unpack[ModelSettings]
    ) -> Self:
        """From a folder or a hub id. Raises ModelError if the checkpoint lacks this head."""
        loaded = cls.__new__(cls)
        loaded._load(model, settings)
        return loaded

    def save_pretrained(self, folder: Path) -> None:
        """Writes config.json and model.safetensors, which transformers loads too."""
        self._core.save(folder)

    @property
    def config(self) -> MPNetConfig:
        return MPNetConfig._of(self._core.config(), frozen=True)

    @property
    def compute_type(self) -> str:
        """The one in use, which is never "auto"."""
        return str(self._core.compute_type())

    def to(self, device: object) -> Self:
        require_device(device, self._settings.get("device") or "cpu")
        return self

    def eval(self) -> Self:
        """It is always in that mode."""
        return self

    def _run(self, input_ids: ArrayLike, inputs: Inputs, **labels: Any) -> ModelOutput:
        arguments = checked(inputs, Inputs) | labels
        arguments["input_ids"] = as_integers(input_ids, "input_ids")
        for name in (
            "attention_mask",
            "position_ids",
            "labels",
            "start_positions",
            "end_positions",
        ):
            if arguments.get(name) is not None:
                arguments[name] = self._array(arguments[name], name)
        return ModelOutput(self._core.call(arguments))

    def _array(self, values: Any, name: str) -> Any:
        return as_integers(values, name)


class MPNetModel(MPNetPretrainedModel):
    """The encoder and its pooler."""

    _core_class = _core.MPNetModel

    def __call__(self, input_ids: ArrayLike, **inputs: Unpack[Inputs]) -> ModelOutput:
        """`last_hidden_state`, and `pooler_output`, which is None without a pooler."""
        return self._run(input_ids, inputs)


class _Labelled(MPNetPretrainedModel):
    def __call__(
        self, input_ids: ArrayLike, *, labels: ArrayLike | None = None, **inputs: Unpack[Inputs]
    ) -> ModelOutput:
        """`logits`, after `loss` if there are labels. A label of -100 is ignored."""
        return self._run(input_ids, inputs, labels=labels)


class MPNetForMaskedLM(_Labelled):
    """Logits of batch × length × vocabulary, and then `last_hidden_state`."""

    _core_class = _core.MPNetForMaskedLM


class MPNetForTokenClassification(_Labelled):
    """Logits of batch × length × labels."""

    _core_class = _core.MPNetForTokenClassification


class MPNetForSequenceClassification(_Labelled):
    """Logits of batch × labels. Float labels are for regression or for several labels at once."""

    _core_class = _core.MPNetForSequenceClassification

    def _array(self, values: Any, name: str) -> Any:
        array = as_array(values, name)
        if name == "labels" and array.dtype.kind == "f":
            return array.astype("float32", order="C")
        return as_integers(array, name)


class MPNetForMultipleChoice(MPNetPretrainedModel):
    """Logits of batch × choices, for inputs of batch × choices × length."""

    _core_class = _core.MPNetForMultipleChoice
    num_choices: int | None = None  # If set, each call is checked against it.

    def __init__(
        self,
        config: MPNetConfig,
        num_choices: int | None = None,
        *,
        seed: int = 0,
        **settings: Unpack[SpeedSettings],
    ) -> None:
        super().__init__(config, seed=seed, **settings)
        self.num_choices = num_choices

    @classmethod
    def from_pretrained(
        cls,
        model: Path = _core.DEFAULT_MODEL,
        num_choices: int | None = None,
        **settings: Unpack[ModelSettings],
    ) -> Self:
        loaded = super().from_pretrained(model, **settings)
        loaded.num_choices = num_choices
        return loaded

    def __call__(
        self,
        input_ids: ArrayLike,
        *,
        labels: ArrayLike | None = None,
        num_choices: int | None = None,
        **inputs: Unpack[Inputs],
    ) -> ModelOutput:
        """`logits`, after `loss` if there are labels."""
        ids = as_integers(input_ids, "input_ids")
        count = self.num_choices if num_choices is None else num_choices
        if count is not None and ids.ndim == 3 and ids.shape[1] != count:
            raise InputError(f"input_ids has {ids.shape[1]} choices, but num_choices is {count}")
        return self._run(ids, inputs, labels=labels)


class MPNetForQuestionAnswering(MPNetPretrainedModel):
    """Logits of batch × length for an answer's start and for its end."""

    _core_class = _core.MPNetForQuestionAnswering

    def __call__(
        self,
        input_ids: ArrayLike,
        *,
        start_positions: ArrayLike | None = None,
        end_positions: ArrayLike | None = None,
        **inputs: Unpack[Inputs],
    ) -> ModelOutput:
        """`start_logits` and `end_logits`, after `loss` if there are positions."""
        return self._run(
            input_ids, inputs, start_positions=start_positions, end_positions=end_positions
        )
