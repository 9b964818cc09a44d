"""TextEmbedding under sentence-transformers' names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _core, util
from ._inputs import Path, Texts, require_device, to_tensor
from ._progress import ProgressBar
from .embedding import TextEmbedding
from .errors import InputError
from .settings import EmbeddingSettings
from .tokenizer import MPNetTokenizer

if TYPE_CHECKING:
    from typing_extensions import Unpack


class EncodeOptions(TypedDict, total=False):
    batch_size: int
    show_progress_bar: bool | None
    output_value: Literal["sentence_embedding", "token_embeddings"]
    precision: Literal["float32", "binary", "ubinary"]
    convert_to_numpy: bool
    convert_to_tensor: bool
    device: str | None
    normalize_embeddings: bool
    truncate_dim: int | None
    sentences: Texts | None


def _require(name: str, value: object, *honoured: object) -> None:
    if value not in honoured:
        choices = " or ".join(map(repr, honoured))
        raise InputError(f"{name}={value!r} is not supported; it can be {choices}")


class SentenceTransformer:
    """Takes the place of sentence-transformers' class, with NumPy arrays where that has tensors.

    An argument that is not honoured raises. Further keywords are TextEmbedding's settings.
    `trust_remote_code` permits what is never needed: a model with code of its own is refused.
    """

    def __init__(
        self,
        model_name_or_path: Path = _core.DEFAULT_MODEL,
        *,
        prompts: dict[str, str] | None = None,
        default_prompt_name: str | None = None,
        similarity_fn_name: str | None = None,
        truncate_dim: int | None = None,
        cache_folder: Path | None = None,
        trust_remote_code: bool = False,
        backend: Literal["torch"] = "torch",
        model_kwargs: dict[str, Any] | None = None,
        tokenizer_kwargs: dict[str, Any] | None = None,
        processor_kwargs: dict[str, Any] | None = None,
        config_kwargs: dict[str, Any] | None = None,
        **settings: Unpack[EmbeddingSettings],
    ) -> None:
        _require("backend", backend, "torch")
        _require("model_kwargs", model_kwargs, None, {})
        _require("tokenizer_kwargs", tokenizer_kwargs, None, {})
        _require("processor_kwargs", processor_kwargs, None, {})
        _require("config_kwargs", config_kwargs, None, {})
        if cache_folder is not None:
            settings["cache_dir"] = cache_folder
        device = settings.get("device")
        self.device = settings["device"] = "cpu" if device is None else str(device)

        self._model = TextEmbedding(model_name_or_path, **settings)
        config = self._model._core.config()
        self.prompts: dict[str, str] = config["prompts"] | (prompts or {})
        self.default_prompt_name: str | None = default_prompt_name or config["default_prompt_name"]
        self.similarity_fn_name: str = similarity_fn_name or config["similarity"]
        self.truncate_dim = config["truncate_dim"] if truncate_dim is None else truncate_dim
        self.max_seq_length = config["max_length"]

    def _configured(self, **changes: Any) -> _core.TextEmbedding:
        """The model as the attributes describe it now."""
        config = {
            "prompts": self.prompts,
            "default_prompt_name": self.default_prompt_name,
            "similarity": self.similarity_fn_name,
            "truncate_dim": self.truncate_dim,
        }
        if "max_length" not in changes:
            config["max_length"] = self._max_length
        return self._model._core.with_config(config | changes)

    @property
    def max_seq_length(self) -> int:
        """Tokens a text, up to what the position table holds."""
        return self._max_length

    @max_seq_length.setter
    def max_seq_length(self, length: int) -> None:
        self._max_length = self._configured(max_length=length).max_length()

    @property
    def tokenizer(self) -> MPNetTokenizer:
        return MPNetTokenizer(self._model._core.tokenizer(), self.max_seq_length, frozen=True)

    def encode(
        self,
        inputs: Texts | None = None,
        prompt_name: str | None = None,
        prompt: str | None = None,
        batch_size: int = 32,
        show_progress_bar: bool | None = None,
        output_value: Literal["sentence_embedding", "token_embeddings"] = "sentence_embedding",
        precision: Literal["float32", "binary", "ubinary"] = "float32",
        convert_to_numpy: bool = True,
        convert_to_tensor: bool = False,
        device: str | None = None,
        normalize_embeddings: bool = False,
        truncate_dim: int | None = None,
        *,
        sentences: Texts | None = None,
        _role: Literal["query", "document"] | None = None,
    ) -> Any:
        """A vector for a str, or a row for each of several texts.

        `batch_size` bounds memory and never changes a vector. Batches here hold at most 384 tokens
        or one text, which is within any such bound.
        """
        tokens = output_value == "token_embeddings"
        _require("output_value", output_value, "sentence_embedding", "token_embeddings")
        _require("precision", precision, "float32", "binary", "ubinary")
        require_device(self.device if device is None else device, self.device)
        if batch_size < 1:
            raise InputError(f"batch_size is {batch_size}, but must be at least 1")
        if prompt is not None and prompt_name is not None:
            raise InputError("give prompt or prompt_name, not both")
        if inputs is not None and sentences is not None:
            raise TypeError("inputs and sentences are one argument; give either")
        if tokens and truncate_dim is not None:
            raise InputError("truncate_dim does not apply to token embeddings")

        texts = inputs if sentences is None else sentences
        model = self._configured(**({} if truncate_dim is None else {"truncate_dim": truncate_dim}))
        result: Any = (model.embed_tokens if tokens else model.embed)(
            texts,
            prompt=prompt,
            prompt_name=prompt_name,
            role=_role,
            normalize=normalize_embeddings or None,
            on_progress=ProgressBar("embedding", "texts") if show_progress_bar else None,
        )
        if precision != "float32":
            result = [_bits(x, precision) for x in result] if tokens else _bits(result, precision)
        if convert_to_tensor and not tokens:
            result = to_tensor(result)
        elif convert_to_tensor or not convert_to_numpy:
            result = [to_tensor(row) for row in result]
        return result[0] if isinstance(texts, str) else result

    def encode_query(
        self,
        inputs: Texts | None = None,
        prompt_name: str | None = None,
        prompt: str | None = None,
        **options: Unpack[EncodeOptions],
    ) -> Any:
        """`encode` with the checkpoint's prompt for queries, if it has one."""
        return self.encode(inputs, prompt_name, prompt, _role="query", **options)

    def encode_document(
        self,
        inputs: Texts | None = None,
        prompt_name: str | None = None,
        prompt: str | None = None,
        **options: Unpack[EncodeOptions],
    ) -> Any:
        """`encode` with the checkpoint's prompt for documents, if it has one."""
        return self.encode(inputs, prompt_name, prompt, _role="document", **options)

    def similarity(self, embeddings1: Any, embeddings2: Any) -> Any:
        """Every row of the first against every row of the second, by `similarity_fn_name`."""
        threads = self._model.threads
        return util._all_pairs(self.similarity_fn_name, embeddings1, embeddings2, threads)

    def similarity_pairwise(self, embeddings1: Any, embeddings2: Any) -> Any:
        """Each row of the first against the same row of the second."""
        return util._paired(self.similarity_fn_name, embeddings1, embeddings2)

    def get_embedding_dimension(self) -> int:
        return self._configured().dimension()

    get_sentence_embedding_dimension = get_embedding_dimension

    def get_max_seq_length(self) -> int:
        return self.max_seq_length

    def save(
        self, path: Path, *, safe_serialization: bool = True, create_model_card: bool = False
    ) -> None:
        """Writes a folder that sentence-transformers loads too, with the attributes as they are."""
        _require("safe_serialization", safe_serialization, True)
        _require("create_model_card", create_model_card, False)
        self._configured().save(path)

    save_pretrained = save

    def to(self, device: object) -> SentenceTransformer:
        require_device(device, self.device)
        return self

    def cpu(self) -> SentenceTransformer:
        return self.to("cpu")

    def eval(self) -> SentenceTransformer:
        """It is always in that mode."""
        return self

    def __repr__(self) -> str:
        return f"SentenceTransformer({self._model._name!r})"


def _bits(vectors: Any, precision: str) -> Any:
    import numpy as np

    packed = np.packbits(vectors > 0, axis=-1)
    return packed if precision == "ubinary" else (packed ^ 0x80).view(np.int8)
