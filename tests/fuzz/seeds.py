"""The fuzzer's first inputs, from the tests' own fixtures: seeds.py FOLDER."""

import base64
import csv
import io
import json
import shutil
import struct
import sys
import tempfile
from pathlib import Path

import heads
import numpy as np
from checkpoints import FIXTURES, VARIANTS, Checkpoint, shape, vocab_txt
from table_forms import FORMS
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

TEXT = "The Ferry, covid-19 <mask> à 渡轮 😀 a\u0301\u0316 ab [E]  noon\n"
TOKENIZER_FILES = ("tokenizer*.json", "vocab.txt", "special_tokens_map.json")
PAIR = {"question": "when", "context": TEXT}
BODIES = {
    "/embed": {"inputs": [TEXT, ""], "normalize": False, "dimensions": 4, "prompt_name": "query"},
    "/embed_all": {"inputs": [[0, 9, 2]], "truncate": True, "truncation_direction": "Left"},
    "/similarity": {"inputs": {"source_sentence": TEXT, "sentences": ["a"]}},
    "/predict": {"inputs": [[TEXT], ["a", "b"]], "parameters": {"raw_scores": True}},
    "/rerank": {"query": "when", "texts": [TEXT, "a"], "return_text": True},
    "/tokenize": {"inputs": [TEXT], "add_special_tokens": True, "prompt_name": "query"},
    "/decode": {"ids": [[0, 9, 2]], "skip_special_tokens": False},
    "/v1/embeddings": {"input": [TEXT], "model": "tei", "encoding_format": "base64"},
    "/api/embed": {"input": TEXT, "model": "tei:latest", "dimensions": 3, "truncate": False},
    "/api/embeddings": {"prompt": TEXT},
    "/tag": {"inputs": [TEXT], "stride": 2},
    "/answer": {"inputs": [PAIR], "top_k": 2, "allow_no_answer": True, "max_answer_length": 3},
    "/choose": {"inputs": {"prompt": TEXT, "choices": ["a", "b"]}},
    "/fill-mask": {"inputs": TEXT, "top_k": 2},
    "/": {"inputs": TEXT},
}


def files_in(folder, *patterns):
    paths = [path for pattern in patterns or ["**/*"] for path in Path(folder).glob(pattern)]
    return {str(p.relative_to(folder)): p.read_bytes() for p in paths if p.is_file()}


def weights(scratch):
    yield {"safetensors": (FIXTURES / "training/model/model.safetensors").read_bytes()}
    for name, pattern in {"torch": "*.bin", "paddle": "*.pdparams", "joblib": "*.pkl"}.items():
        yield from ({name: path.read_bytes()} for path in FIXTURES.rglob(pattern))


def character_map():
    """SentencePiece's table, for a trie in which "A" becomes "ab"."""
    units = [0] * 512
    units[0] = 256 << 10
    units[256 ^ ord("A")] = (1 << 10) | (1 << 8) | ord("A")
    units[256 ^ ord("A") ^ 1] = 1 << 31
    return struct.pack("<513I", 4 * 512, *units) + b"ab\0"


def tokenizer(scratch):
    unigram = Tokenizer(
        models.Unigram(
            [(piece, -1.0) for piece in ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁the", *"abe渡"]], 3
        )
    )
    unigram.pre_tokenizer = pre_tokenizers.Metaspace()
    unigram.normalizer = normalizers.Precompiled(character_map())
    assert base64.b64encode(character_map()).decode() in unigram.to_str()
    yield {"tokenizer.json": unigram.to_str(), "text": "A " + TEXT}

    model = Checkpoint(scratch / "model")
    added = Tokenizer.from_file(str(model.folder / "tokenizer.json"))
    added.add_tokens(["Covid", "covid-19", "[E]"])
    generic = json.dumps({"tokenizer_class": "PreTrainedTokenizerFast"})
    yield {"tokenizer.json": added.to_str(), "tokenizer_config.json": generic, "text": TEXT}
    yield files_in(model.folder, *TOKENIZER_FILES) | {"text": TEXT}
    vocab_txt(model)
    yield files_in(model.folder, *TOKENIZER_FILES) | {"added_tokens.json": '{"ab":9}', "text": TEXT}
    yield files_in(FIXTURES / "paddle/Model", *TOKENIZER_FILES) | {"text": TEXT}


def shrunk(folder):
    """A small input is quicker, and more of its mutations land in its JSON."""
    model = Checkpoint(folder)
    vocab_txt(model)
    for name, content in files_in(FIXTURES / "training/model").items():
        (model.folder / name).write_bytes(content)
    model.write("tokenizer_config.json", {})
    model.set("1_Pooling/config.json", embedding_dimension=4)
    model.set("sentence_bert_config.json", max_seq_length=8)
    return model


def model(scratch):
    for name in ("as_saved", "old_layout", "prompt_left_out_of_pooling", "truncate_dim", "dropout"):
        VARIANTS[name](checkpoint := shrunk(scratch / name))
        yield files_in(checkpoint.folder)
    shape(checkpoint := Checkpoint(scratch / "dense"), width=2, heads=1, layers=1, inner=2)
    VARIANTS["dense_Tanh"](checkpoint, inputs=2)
    yield files_in(checkpoint.folder)

    checkpoint = shrunk(scratch / "shards")
    index = {"weight_map": dict.fromkeys(checkpoint.tensors(), "part.safetensors")}
    checkpoint.write("model.safetensors.index.json", index)
    (checkpoint.folder / "model.safetensors").rename(checkpoint.folder / "part.safetensors")
    yield files_in(checkpoint.folder)

    for kind in heads.KINDS:
        folder = heads.write_model(scratch / kind, kind, "gelu_new", labels=heads.TAGS)
        shutil.copy(FIXTURES / "training/model/vocab.txt", folder)
        yield files_in(folder)
    yield files_in(FIXTURES / "paddle/Model")
    yield files_in(heads.write_setfit_body(scratch / "setfit")) | files_in(
        FIXTURES / "setfit/named"
    )


def vectors(scratch):
    for kind in ("f2", "f4", "f8"):
        for order in "CF":
            np.save(out := io.BytesIO(), np.arange(6, dtype=kind).reshape((2, 3), order=order))
            yield {"npy": out.getvalue()}


def table(scratch):
    yield from ({name: content, "options": bytes(9)} for name, content in FORMS.items())
    for task in ("single", "multi", "pairs", "tag", "choose", "answer"):
        records = heads.labelled(task)[:2]
        yield {"a.jsonl": "\n".join(map(json.dumps, records)), "options": bytes(9)}
        cells = [[v if isinstance(v, str) else json.dumps(v) for v in r.values()] for r in records]
        csv.writer(out := io.StringIO()).writerows([records[0], *cells])
        yield {"a.csv": out.getvalue(), "options": bytes(9)}
    yield {"a.conll": "-DOCSTART- O\n\n# text = a\nthe\tO\nsea\tB-place\n\nnoon B-time\n"}
    question = {"question": "when", "answers": [{"text": "noon", "answer_start": 3}]}
    yield {
        "a.json": json.dumps(
            {"data": [{"paragraphs": [{"context": "at noon", "qas": [question]}]}]}
        )
    }


def request(scratch):
    for path, body in BODIES.items():
        yield {"head": f"POST {path} HTTP/1.1\r\nOrigin: a\r\n", "body": json.dumps(body)}
    chunks = 'Transfer-Encoding: chunked\r\n\r\ne\r\n{"inputs":"a"}\r\n0\r\n\r\n'
    yield {"head": "POST /embed?a HTTP/1.1\r\n" + chunks}
    yield {"head": "GET /info HTTP/1.1\r\nAuthorization: Bearer a\r\n\r\n"}
    yield {
        "head": "OPTIONS /embed HTTP/1.1\r\nOrigin: a\r\nAccess-Control-Request-Headers: a\r\n\r\n"
    }


READERS = {read.__name__: read for read in (weights, tokenizer, model, vectors, table, request)}


def write_seeds(reader, folder):
    """In the form that input.h describes."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for number, parts in enumerate(READERS[reader](Path(scratch))):
            with (folder / f"seed-{number}").open("wb") as file:
                for name, content in parts.items():
                    file.write(f"\n==> {name} <==\n".encode())
                    file.write(content.encode() if isinstance(content, str) else content)


if __name__ == "__main__":
    for reader in READERS:
        write_seeds(reader, Path(sys.argv[1], reader))
