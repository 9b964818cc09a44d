"""MPNet's embeddings, tokenizer, base model and task heads, without PyTorch."""

from . import _core, util
from .checkpoints import convert, download
from .config import MPNetConfig
from .embedding import Chunks, TextEmbedding
from .errors import (
    Error,
    FileError,
    HubError,
    InputError,
    ItemError,
    ModelError,
    NumericError,
    TruncationWarning,
)
from .files import VectorIndex, embed_file, evaluate, read_rows, read_texts
from .models import (
    ModelOutput,
    MPNetForMaskedLM,
    MPNetForMultipleChoice,
    MPNetForQuestionAnswering,
    MPNetForSequenceClassification,
    MPNetForTokenClassification,
    MPNetModel,
    MPNetPretrainedModel,
)
from .sentence_transformer import SentenceTransformer
from .tasks import MaskFiller, MultipleChooser, QuestionAnswerer, Tagger, TextClassifier
from .tokenizer import BatchEncoding, MPNetTokenizer
from .training import Trainer

__version__ = _core.version()

__all__ = [
    "BatchEncoding",
    "Chunks",
    "Error",
    "FileError",
    "HubError",
    "InputError",
    "ItemError",
    "MPNetConfig",
    "MPNetForMaskedLM",
    "MPNetForMultipleChoice",
    "MPNetForQuestionAnswering",
    "MPNetForSequenceClassification",
    "MPNetForTokenClassification",
    "MPNetModel",
    "MPNetPretrainedModel",
    "MPNetTokenizer",
    "MaskFiller",
    "ModelError",
    "ModelOutput",
    "MultipleChooser",
    "NumericError",
    "QuestionAnswerer",
    "SentenceTransformer",
    "Tagger",
    "TextClassifier",
    "TextEmbedding",
    "Trainer",
    "TruncationWarning",
    "VectorIndex",
    "convert",
    "download",
    "embed_file",
    "evaluate",
    "read_rows",
    "read_texts",
    "util",
]
