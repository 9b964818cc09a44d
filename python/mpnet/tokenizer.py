"""The tokenizer, with the arguments that transformers and PaddleNLP share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _core
from ._inputs import Path, as_integers, as_list, require_device, to_tensor
from ._loaded import load_files, saved_files
from .errors import InputError
from .settings import TokenizerSettings, checked

if TYPE_CHECKING:
    from typing_extensions import Unpack


class BatchEncoding(dict[str, Any]):
    """The fields that were asked for, also as attributes. It pickles as a plain dict."""

    def __init__(self, fields: dict[str, Any], rows: _core.Rows, tokenizer: MPNetTokenizer) -> None:
        super().__init__(fields)
        self._rows, self._tokenizer = rows, tokenizer

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise AttributeError(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def to(self, device: object) -> BatchEncoding:
        require_device(device)
        return self

    def _row(self, field: str, index: int) -> list[int]:
        return self._rows.row(field, range(len(self._rows))[index])

    def tokens(self, batch_index: int = 0) -> list[str]:
        return self._tokenizer.convert_ids_to_tokens(self._row("input_ids", batch_index))

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        """Each token's word, or None for a special one."""
        return [None if word < 0 else word for word in self._row("word_ids", batch_index)]

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        """0 or 1 for the text of a pair that each token is from, or None for a special one."""
        return [None if text < 0 else text for text in self._row("sequence_ids", batch_index)]


def _depth(value: Any) -> int:
    """How many lists lie around its first string."""
    if isinstance(value, list | tuple):
        return 1 + (_depth(value[0]) if value else 0)
    return int(getattr(value, "ndim", 0))


def _batch_of(text: Any, pair: Any, split: bool) -> tuple[bool, Any, Any]:
    """Whether it is a lone input, and its first and second texts as batches."""
    text, pair = (
        value if isinstance(value, str | list | None) else as_list(value, name)
        for name, value in (("text", text), ("text_pair", pair))
    )
    depth = _depth(text) - split
    if depth == 0:
        return True, [text], None if pair in (None, "") else [pair]
    if depth == 2 and pair is None:
        if any(_depth(both) == 0 or len(both) != 2 for both in text):
            raise InputError(
                "lists inside a batch must be pairs, unless is_split_into_words is set"
            )
        return False, [both[0] for both in text], [both[1] for both in text]
    return False, text, pair


class MPNetTokenizer:
    """Text to ids and back. Any number of threads may share one."""

    def __init__(
        self, core: _core.Tokenizer, model_max_length: int | None = None, frozen: bool = False
    ) -> None:
        if not isinstance(core, _core.Tokenizer):
            raise TypeError("make a tokenizer with MPNetTokenizer.from_pretrained")
        self._core = core
        self.model_max_length = model_max_length or core.model_max_length()
        self.padding_side = "left" if core.pads_left() else "right"
        ids = core.special_ids()
        self.bos_token_id = self.cls_token_id = int(ids["bos"])
        self.eos_token_id = self.sep_token_id = int(ids["eos"])
        self.unk_token_id = int(ids["unk"])
        self.pad_token_id: int | None = ids["pad"]
        self.mask_token_id: int | None = ids["mask"]
        self.bos_token = self.cls_token = core.id_to_token(ids["bos"])
        self.eos_token = self.sep_token = core.id_to_token(ids["eos"])
        self.unk_token = core.id_to_token(ids["unk"])
        self.pad_token, self.mask_token = (
            None if ids[role] is None else core.id_to_token(ids[role]) for role in ("pad", "mask")
        )
        self._settable = () if frozen else ("model_max_length", "padding_side")

    def __setattr__(self, name: str, value: Any) -> None:
        settable = self.__dict__.get("_settable", [name])
        if name not in settable and not name.startswith("_"):
            raise AttributeError(
                f"setting {name} would have no effect; only {' and '.join(settable)} can be set"
                if settable
                else "a model's own tokenizer cannot change; set the model's length instead"
            )
        super().__setattr__(name, value)

    @classmethod
    def from_pretrained(
        cls, model: Path = _core.DEFAULT_MODEL, **settings: Unpack[TokenizerSettings]
    ) -> MPNetTokenizer:
        """From a folder or a hub id. The weights are neither read nor downloaded."""
        return cls(_core.Tokenizer.load(model, checked(settings, TokenizerSettings)))

    def save_pretrained(self, folder: Path) -> None:
        """Writes the files that it was read from, with its length and padding side."""
        import json
        import pathlib

        self._core.save(folder)
        source = MPNetTokenizer(self._core)
        names = ("model_max_length", "padding_side")
        if changed := {
            n: getattr(self, n) for n in names if getattr(self, n) != getattr(source, n)
        }:
            path = pathlib.Path(folder, "tokenizer_config.json")
            fields = json.loads(path.read_bytes()) if path.exists() else {}
            draft = path.with_suffix(".partial")
            draft.write_text(json.dumps(fields | changed, indent=2) + "\n")
            draft.replace(path)

    def __call__(
        self,
        text: str | Iterable[Any],
        text_pair: str | Iterable[Any] | None = None,
        *,
        add_special_tokens: bool = True,
        padding: bool | Literal["longest", "max_length", "do_not_pad"] = False,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        stride: int = 0,
        is_split_into_words: bool = False,
        pad_to_multiple_of: int | None = None,
        padding_side: Literal["left", "right"] | None = None,
        return_tensors: Literal["np", "pt"] | None = None,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool | None = None,
        return_overflowing_tokens: bool = False,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        return_position_ids: bool = False,
        return_length: bool = False,
    ) -> BatchEncoding:
        """Tokenizes a text, a pair or a batch of either, as transformers' tokenizer does."""
        side = padding_side or self.padding_side
        if side not in ("left", "right"):
            raise InputError(f"padding_side is {side!r}, but must be 'left' or 'right'")
        if return_tensors not in (None, "np", "pt"):
            raise InputError(f"return_tensors is {return_tensors!r}, but must be 'np' or 'pt'")
        if truncation is None:
            truncation = max_length is not None and padding is False
        lone, firsts, seconds = _batch_of(text, text_pair, is_split_into_words)
        rows = self._core.encode(
            text=firsts,
            text_pair=seconds,
            is_split_into_words=is_split_into_words,
            add_special_tokens=add_special_tokens,
            padding={True: "longest", False: "none"}.get(padding, padding),  # type: ignore[arg-type]
            truncation={True: "longest_first", False: "none"}.get(truncation, truncation),  # type: ignore[arg-type]
            max_length=self.model_max_length if max_length is None else max_length,
            overflow=return_overflowing_tokens,
            stride=stride,
            pad_to_multiple_of=pad_to_multiple_of,
            pad_left=side == "left",
            offsets=return_offsets_mapping,
        )

        wanted = {
            "input_ids": True,
            "token_type_ids": return_token_type_ids,
            "attention_mask": return_attention_mask is not False,
            "special_tokens_mask": return_special_tokens_mask,
            "offset_mapping": return_offsets_mapping,
            "position_ids": return_position_ids,
        }
        read = rows.array if return_tensors else rows.lists
        fields: dict[str, Any] = {name: read(name) for name, on in wanted.items() if on}
        if lone and not return_tensors and not return_overflowing_tokens:
            fields = {name: values[0] for name, values in fields.items()}
        if return_length:
            fields["length"] = rows.lengths()
        if return_overflowing_tokens:
            fields["overflow_to_sample_mapping"] = rows.samples
        if return_tensors:
            fields = {name: as_integers(values, name) for name, values in fields.items()}
        if return_tensors == "pt":
            fields = {name: to_tensor(values) for name, values in fields.items()}
        return BatchEncoding(fields, rows, self)

    def encode(self, text: Any, text_pair: Any = None, **options: Any) -> Any:
        """The ids alone."""
        return self(text, text_pair, **options)["input_ids"]

    def tokenize(self, text: str, add_special_tokens: bool = False) -> list[str]:
        return self([text], add_special_tokens=add_special_tokens).tokens()

    def decode(self, token_ids: Any, skip_special_tokens: bool = False) -> str:
        return self._core.decode(self._ids(token_ids), skip_special_tokens)

    def batch_decode(self, sequences: Any, skip_special_tokens: bool = False) -> list[str]:
        return [self.decode(ids, skip_special_tokens) for ids in sequences]

    def _ids(self, values: Any) -> list[int]:
        ids = as_integers(values, "the list of ids")
        if ids.ndim > 1:
            raise InputError(f"the ids have shape {ids.shape}, but must be one sequence")
        listed: list[int] = ids.reshape(-1).tolist()
        if listed and not 0 <= min(listed) <= max(listed) < len(self):
            raise InputError(f"an id is outside the vocabulary of {len(self)} tokens")
        return listed

    @overload
    def convert_tokens_to_ids(self, tokens: str) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def convert_tokens_to_ids(self, tokens: Iterable[str]) -> list[int]: ...
    def convert_tokens_to_ids(self, tokens: str | Iterable[str]) -> int | list[int]:
        """A string that is no token gives the unknown id."""
        if isinstance(tokens, str):
            return self._core.token_to_id(tokens)
        return list(map(self._core.token_to_id, tokens))

    @overload
    def convert_ids_to_tokens(self, ids: int, skip_special_tokens: bool = False) -> str: ...
    @overload
    def convert_ids_to_tokens(
        self, ids: Iterable[int], skip_special_tokens: bool = False
    ) -> list[str]: ...
    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> str | list[str]:
        if isinstance(ids, int) or getattr(ids, "ndim", 1) == 0:
            return self._core.id_to_token(*self._ids(ids))
        kept = self._ids(ids)
        if skip_special_tokens:
            kept = [i for i in kept if not self._core.is_special(i)]
        return list(map(self._core.id_to_token, kept))

    def convert_tokens_to_string(self, tokens: Sequence[str]) -> str:
        ids = self.convert_tokens_to_ids(tokens)
        if unknown := set(tokens) - set(self.convert_ids_to_tokens(ids)):
            raise InputError(f"{min(unknown)!r} is not a token")
        return self.decode(ids)

    def _wrapped(self, field: str, first: Any, second: Any) -> list[int]:
        rows = self._core.wrap(self._ids(first), None if second is None else self._ids(second))
        return rows.row(field, 0)

    def build_inputs_with_special_tokens(
        self, token_ids_0: Sequence[int], token_ids_1: Sequence[int] | None = None
    ) -> list[int]:
        """<s> A </s>, or <s> A </s></s> B </s>."""
        return self._wrapped("input_ids", token_ids_0, token_ids_1)

    def create_token_type_ids_from_sequences(
        self, token_ids_0: Sequence[int], token_ids_1: Sequence[int] | None = None
    ) -> list[int]:
        """All zeros, as many as the wrapped ids."""
        return self._wrapped("token_type_ids", token_ids_0, token_ids_1)

    def get_special_tokens_mask(
        self,
        token_ids_0: Sequence[int],
        token_ids_1: Sequence[int] | None = None,
        already_has_special_tokens: bool = False,
    ) -> list[int]:
        if not already_has_special_tokens:
            return self._wrapped("special_tokens_mask", token_ids_0, token_ids_1)
        if token_ids_1 is not None:
            raise InputError("ids that already have special tokens are one sequence, not two")
        special = self.all_special_ids
        return [int(i in special) for i in self._ids(token_ids_0)]

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return len(self.build_inputs_with_special_tokens([], [] if pair else None))

    @property
    def all_special_ids(self) -> list[int]:
        return [i for i in dict.fromkeys(self._core.special_ids().values()) if i is not None]

    @property
    def all_special_tokens(self) -> list[str]:
        return self.convert_ids_to_tokens(self.all_special_ids)

    @property
    def vocab_size(self) -> int:
        """With the added tokens."""
        return self._core.vocab_size()

    def __len__(self) -> int:
        return self.vocab_size

    def get_vocab(self) -> dict[str, int]:
        return {self._core.id_to_token(i): i for i in range(len(self))}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_core": saved_files(self._core.save)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        core = load_files(state["_core"], lambda folder: _core.Tokenizer.load(folder, {}))
        self.__dict__.update(state, _core=core)
