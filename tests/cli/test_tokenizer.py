"""Ids and offsets against the `tokenizers` library itself."""

import json
import random
import shutil

import pytest
from checkpoints import REAL_MODELS, TINY, encoder_in_a_subfolder, vocab_txt
from command import json_lines, mpnet, on_texts
from hard_texts import HARD_TEXTS
from tokenizers import AddedToken, Tokenizer, normalizers

SCALARS = [chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF]
FRAGMENTS = [
    *["the", "Ferry", "s", "ing", "a" * 49, "7", "_", ".", "#", "'", " ", " ", "  ", "\n", "\t"],
    *["<mask>", "<s>", "</s>", "<pad>", "<unk>", "<UNK>", "[UNK]", "<", ">", "mask>", "unk"],
    *"éÉİΣßп한渡豈≮。\u3000\u00a0\u0085\u200b\ufffd\0😀",
    # Marks that are dropped, that stay and change places, and that stop others doing so.
    *"\u0301\u0316\u0344\u0f73\u034f\u302e\u1b44\U0001d165\U0001d16d\U0001d15e\u08d4",
]


def reference_for(folder):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def assert_same_tokens(folder, texts, reference=None, flags=()):
    expected = (reference or reference_for(folder)).encode_batch(texts)
    actual = on_texts("tokenize", folder, texts, *flags)
    for text, ours, theirs in zip(texts, actual, expected, strict=True):
        assert ours["ids"] == theirs.ids, ascii(text)
        assert list(map(tuple, ours["offsets"])) == theirs.offsets, ascii(text)


def random_texts(fragments, count=4000):
    chooser = random.Random(1)
    lengths = [chooser.randrange(12) for _ in range(count)] + [5000] * 20
    return ["".join(chooser.choices(fragments, k=length)) for length in lengths]


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def test_all_of_the_public_data(real_model, public_data):
    texts = set()
    for path in filter(lambda path: path.is_file(), public_data.rglob("*")):
        content = path.read_text(encoding="utf-8")
        if path.suffix == ".jsonl":
            texts.update(strings_in(json_lines(content)))
        elif path.suffix == ".json":
            texts.update(strings_in(json.loads(content)))
        else:
            texts.update(content.split("\n"))
    assert len(texts) > 100_000
    assert_same_tokens(real_model(), sorted(texts))


@pytest.mark.parametrize("pattern", ["{}", "a{}b"], ids=["alone", "inside_a_word"])
def test_every_unicode_scalar(real_model, pattern):
    words = [pattern.format(scalar) for scalar in SCALARS]
    assert_same_tokens(
        real_model(), [" ".join(words[i : i + 64]) for i in range(0, len(words), 64)]
    )


@pytest.mark.parametrize("name", REAL_MODELS)
def test_random_mixtures(real_model, name):
    assert_same_tokens(real_model(name), HARD_TEXTS + random_texts(FRAGMENTS))


@pytest.mark.parametrize(
    "off", ["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"]
)
def test_each_normalizer_step_can_be_off(model, off):
    reference = reference_for(TINY)
    reference.normalizer = normalizers.BertNormalizer(**{"strip_accents": True, off: False})
    reference.save(str(model.folder / "tokenizer.json"))
    model.set("tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")
    assert_same_tokens(model.folder, random_texts(FRAGMENTS, 1000))


def test_tokens_that_a_user_added(model):
    reference = reference_for(TINY)
    reference.add_tokens(["Covid", "covid-19", "New York", AddedToken("ab", single_word=True)])
    reference.add_special_tokens([AddedToken("[E]", rstrip=True), "[E]]", "渡渡"])
    reference.save(str(model.folder / "tokenizer.json"))
    fragments = [
        "COVID",
        "-19",
        "new",
        " ",
        " ",
        "york",
        "ab",
        "c",
        "_",
        "[E]",
        "]",
        "渡",
        "é",
        ".",
    ]
    assert_same_tokens(model.folder, random_texts(fragments))


@pytest.mark.parametrize("length", [2, 3, 40])
def test_max_length(length):
    reference = reference_for(TINY)
    reference.enable_truncation(length)
    assert_same_tokens(TINY, random_texts(FRAGMENTS, 300), reference, ("--max-length", str(length)))


@pytest.mark.parametrize("change", [vocab_txt, encoder_in_a_subfolder])
def test_other_layouts(model, change):
    change(model)
    assert_same_tokens(model.folder, random_texts(FRAGMENTS, 300), reference_for(TINY))


def test_a_vocabulary_saved_on_windows(model, tmp_path):
    vocab_txt(model)
    (tmp_path / "only").mkdir()
    path = shutil.copy(model.folder / "vocab.txt", tmp_path / "only/vocab.txt")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert_same_tokens(path.parent, HARD_TEXTS, reference_for(TINY))


def test_tokens_are_printed():
    assert mpnet("tokenize", "--model", TINY, "The ferrys").stdout == "<s> the ferry ##s </s>\n"
    assert on_texts("tokenize", TINY, ['"'])[0]["tokens"] == ["<s>", '"', "</s>"]
