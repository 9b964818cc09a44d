"""Ids and offsets against the `tokenizers` library itself."""

import json
import random
import shutil

import numpy as np
import pytest
from checkpoints import MULTILINGUAL, REAL_MODELS, TINY, encoder_in_a_subfolder, vocab_txt
from command import assert_refused, json_lines, mpnet, on_records, on_texts
from hard_texts import HARD_TEXTS
from tokenizers import AddedToken, Tokenizer, normalizers

from public_data import records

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


def random_options(chooser, reference):
    """Sets the reference up, and gives the same as our flags."""
    flags = {}
    if chooser.random() < 0.8:
        length, stride = chooser.randrange(4, 24), chooser.choice([0, 0, 1, 3])
        strategy = chooser.choice(["longest_first"] * 2 + ["only_first", "only_second"])
        reference.enable_truncation(length + stride, stride=stride, strategy=strategy)
        flags |= {"--max-length": length + stride, "--truncation": strategy}
        if stride or chooser.random() < 0.5:
            flags["--stride"] = stride
    if chooser.random() < 0.6:
        length = flags.get("--max-length") if chooser.random() < 0.5 else None
        side, multiple = chooser.choice(["left", "right"]), chooser.choice([1, 8])
        reference.enable_padding(
            direction=side, pad_id=1, length=length, pad_to_multiple_of=multiple
        )
        flags |= {
            "--padding": "max_length" if length else "longest",
            "--padding-side": side,
            "--pad-to-multiple-of": multiple,
        }
    return flags


def described(encoding, reference, windows):
    real = np.array(encoding.ids) != 1
    result = {
        "ids": encoding.ids,
        "offsets": list(map(list, encoding.offsets)),
        "attention_mask": encoding.attention_mask,
        "special_tokens_mask": encoding.special_tokens_mask,
        "token_type_ids": [0] * len(encoding),
        "position_ids": (1 + real * real.cumsum()).tolist(),
        "word_ids": encoding.word_ids,
        "length": len(encoding),
        "decoded": reference.decode(encoding.ids),
    }
    if windows and encoding.overflowing:
        result["overflowing"] = [
            described(window, reference, False) for window in encoding.overflowing
        ]
    return result


def comparable(ours):
    windows = (
        {"overflowing": list(map(comparable, ours["overflowing"]))} if "overflowing" in ours else {}
    )
    return {k: v for k, v in ours.items() if k not in ("tokens", "sequence_ids")} | windows


@pytest.mark.parametrize("name", [*REAL_MODELS, MULTILINGUAL])
def test_random_combinations_of_options(real_model, name):
    chooser, folder = random.Random(name), real_model(name)
    reference = reference_for(folder)
    words = [
        "The",
        "ferry's",
        "zeppelinish",
        "n't",
        ",",
        "é",
        "渡轮",
        "<pad>",
        "</s>",
        "a b",
        "",
        "?",
    ]
    compared = 0
    for _ in range(25 if name == MULTILINGUAL else 150):
        reference.no_padding()
        reference.no_truncation()
        options = random_options(chooser, reference)
        pair, split, bare = (chooser.random() < share for share in (0.6, 0.3, 0.2))
        flags = [str(part) for option in options.items() for part in option]
        flags += [
            "--details",
            *["--pair"] * pair,
            *["--words"] * split,
            *["--no-special-tokens"] * bare,
        ]
        texts = [
            [chooser.choices(words, k=chooser.randrange(12)) for _ in range(1 + pair)]
            for _ in range(3)
        ]
        texts = [[text if split else " ".join(text) for text in row] for row in texts]
        fields = ["sentence1", "sentence2"] if pair else ["tokens" if split else "text"]
        rows = [dict(zip(fields, row, strict=True)) for row in texts]
        try:
            expected = reference.encode_batch(
                [tuple(row) if pair else row[0] for row in texts],
                is_pretokenized=split,
                add_special_tokens=not bare,
            )
        except BaseException:  # It panics if the stride does not fit.
            assert on_records("tokenize", folder, rows, *flags, status=1) == []
            continue
        ours = on_records("tokenize", folder, rows, *flags, status=None)
        if not ours:  # It makes windows with no room for a token, which we refuse.
            assert options["--stride"] == 0
            continue
        assert list(map(comparable, ours)) == [
            described(e, reference, "--stride" in options) for e in expected
        ], flags
        compared += 1
    assert compared > 10


@pytest.mark.parametrize("length", [20, 21])
def test_the_longer_of_two_long_texts_gets_the_odd_token(length):
    pair = ["the ferry " * 2000, "a train " * 2001]
    for longer, texts in enumerate([pair[::-1], pair]):
        [row] = json_lines(
            mpnet(
                "tokenize",
                "-m",
                TINY,
                "--pair",
                *texts,
                "--max-length",
                str(length),
                "--json",
                "--details",
            ).stdout
        )
        assert [row["sequence_ids"].count(i) for i in (longer, 1 - longer)] == [length - 12, 8]


def test_windows_that_would_fill_the_memory_are_refused():
    record = json.dumps({"sentence1": "a " * 500_000, "sentence2": "a " * 500_000}).encode()
    assert_refused(
        ["tokenize", "-m", TINY, "--pair", "--max-length", "512", "--stride", "0"],
        "windows",
        stdin=record,
    )


@pytest.mark.usefixtures("public_data")
def test_unigram_on_sixty_translations(real_model):
    assert_same_tokens(real_model(MULTILINGUAL), [r["text"] for r in records("text/udhr.jsonl")])


def test_unigram_on_every_unicode_scalar(real_model):
    words = [f"x {scalar} a{scalar}b" for scalar in SCALARS if not 0x33000 < ord(scalar) < 0xE0000]
    assert_same_tokens(
        real_model(MULTILINGUAL), [" ".join(words[i : i + 64]) for i in range(0, len(words), 64)]
    )


def test_unigram_on_random_mixtures(real_model):
    # The reference misplaces offsets unless a plain character comes before one that vanishes.
    texts = HARD_TEXTS + random_texts([*FRAGMENTS, *"▁ﬁ㍿½ｶﾞ\r\u200d", "a\x01"])
    assert_same_tokens(real_model(MULTILINGUAL), texts)
