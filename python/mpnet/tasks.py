"""From text to answer with a fine-tuned checkpoint.

Result k belongs to input k, and a lone str gives a list of one. `start` and `end` index the text.
Any number of threads may share a model.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypedDict

from . import _core
from ._inputs import OnProgress, Path, Texts
from ._loaded import Loaded
from .settings import ClassifierSettings, TaskSettings

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._inputs import Floats


class Label(TypedDict):
    label: str
    score: float


class Document(TypedDict):
    index: int
    score: float
    text: str


class Entity(Label):
    text: str
    start: int
    end: int


class Answer(TypedDict):
    answer: str | None  # None, like its start and end, if the context has no answer.
    score: float
    start: int | None
    end: int | None


class Choice(TypedDict):
    index: int
    choice: str
    score: float
    scores: list[float]


class Candidate(TypedDict):
    text: str
    score: float
    token: str
    id: int


class Mask(TypedDict):
    start: int
    end: int
    candidates: list[Candidate]


class TextClassifier(Loaded):
    """For a sequence classification head, a cross-encoder or a SetFit folder."""

    _core_class = _core.TextClassifier
    _settings_kind = ClassifierSettings
    _core: _core.TextClassifier

    def __init__(self, model: Path, **settings: Unpack[ClassifierSettings]) -> None:
        self._load(model, settings)

    def classify(
        self,
        texts: Texts,
        second: Texts | None = None,
        *,
        top_k: int | None = None,
        raw_scores: bool = False,
        on_progress: OnProgress = None,
    ) -> list[list[Label]]:
        """For each text, or pair with `second`, the `top_k` labels or those the model chooses."""
        return self._core.classify(
            texts=texts, second=second, top_k=top_k, raw_scores=raw_scores, on_progress=on_progress
        )

    def scores(
        self,
        texts: Texts,
        second: Texts | None = None,
        *,
        raw_scores: bool = False,
        on_progress: OnProgress = None,
    ) -> Floats:
        """Inputs × labels: probabilities, a regression's outputs, or with `raw_scores` logits."""
        return self._core.scores(
            texts=texts, second=second, raw_scores=raw_scores, on_progress=on_progress
        )

    def rerank(
        self,
        query: str,
        documents: Texts,
        *,
        top_k: int | None = None,
        raw_scores: bool = False,
        on_progress: OnProgress = None,
    ) -> list[Document]:
        """The documents, the most relevant first. The model must have a single label."""
        return self._core.rerank(
            query=query,
            documents=documents,
            top_k=top_k,
            raw_scores=raw_scores,
            on_progress=on_progress,
        )

    @property
    def labels(self) -> list[str]:
        return self._core.labels()

    @property
    def problem_type(self) -> str:
        return self._core.problem_type()


class _Task(Loaded):
    _settings_kind = TaskSettings

    def __init__(self, model: Path, **settings: Unpack[TaskSettings]) -> None:
        self._load(model, settings)


class Tagger(_Task):
    """For a token classification head. Texts of any length slide through windows."""

    _core_class = _core.Tagger
    _core: _core.Tagger

    def tag(
        self, texts: Texts, *, stride: int | None = None, on_progress: OnProgress = None
    ) -> list[list[Entity]]:
        """Each text's entities."""
        return self._core.tag(texts=texts, stride=stride, on_progress=on_progress)

    def tag_words(
        self,
        sentences: Iterable[Iterable[str]],
        *,
        stride: int | None = None,
        on_progress: OnProgress = None,
    ) -> list[list[str]]:
        """A label for each word."""
        return self._core.tag_words(sentences=sentences, stride=stride, on_progress=on_progress)

    @property
    def labels(self) -> list[str]:
        return self._core.labels()


class QuestionAnswerer(_Task):
    """For an extractive question answering head. Contexts may be of any length."""

    _core_class = _core.QuestionAnswerer
    _core: _core.QuestionAnswerer

    def answer(
        self,
        questions: Texts,
        contexts: Texts,
        *,
        top_k: int = 1,
        allow_no_answer: bool = True,
        max_answer_length: int | None = None,
        stride: int | None = None,
        on_progress: OnProgress = None,
    ) -> list[list[Answer]]:
        """For each question up to `top_k` answers, the best first. A lone context serves all."""
        return self._core.answer(
            questions=questions,
            contexts=contexts,
            top_k=top_k,
            allow_no_answer=allow_no_answer,
            max_answer_length=max_answer_length,
            stride=stride,
            on_progress=on_progress,
        )


class MultipleChooser(_Task):
    """For a multiple choice head."""

    _core_class = _core.MultipleChooser
    _core: _core.MultipleChooser

    def choose(
        self, prompts: Texts, choices: Iterable[Iterable[str]], *, on_progress: OnProgress = None
    ) -> list[Choice]:
        """Each prompt has a list of choices, and a lone str one plain list."""
        lists = [choices] if isinstance(prompts, str) else choices
        return self._core.choose(prompts=prompts, choices=lists, on_progress=on_progress)


class MaskFiller(_Task):
    """For a masked language model."""

    _core_class = _core.MaskFiller
    _core: _core.MaskFiller

    def fill_mask(
        self, texts: Texts, *, top_k: int = 5, on_progress: OnProgress = None
    ) -> list[list[Mask]]:
        """Each <mask> of each text, with its likeliest tokens."""
        return self._core.fill_mask(texts=texts, top_k=top_k, on_progress=on_progress)
