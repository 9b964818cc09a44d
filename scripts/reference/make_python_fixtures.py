"""Records what transformers and sentence-transformers give for tests/python/calls.py."""

import json
import sys
from functools import partial
from pathlib import Path

from sentence_transformers import SentenceTransformer, util
from transformers import AutoTokenizer

sys.path += [str(Path(__file__).parents[2] / "tests" / name) for name in ("cli", "python")]
from calls import MODEL_CALLS, TOKENIZER_CALLS, plain
from checkpoints import FIXTURES, TINY


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(TINY)
    new = partial(SentenceTransformer, str(TINY), device="cpu")
    results = {
        "tokenizer": {name: plain(call(tokenizer)) for name, call in TOKENIZER_CALLS.items()},
        "model": {name: plain(call(new, util)) for name, call in MODEL_CALLS.items()},
    }
    (FIXTURES / "python_expected.json").write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    main()
