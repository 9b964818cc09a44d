"""Each fault in a model gives one clear message, status 1 and no output."""

import numpy as np
import pytest
from checkpoints import dense, float16, setting, vocab_txt
from command import assert_refused

KINDS = ["float32", "int16", "int8"]
MATRIX = "encoder.layer.1.intermediate.dense.weight"


def assert_model_refused(model, *phrases, flags=()):
    before = sorted(model.folder.parent.iterdir())
    output = model.folder.parent / "out.npy"
    assert_refused(["embed", "--model", model, "-o", output, *flags, "the ferry"], *phrases)
    assert sorted(model.folder.parent.iterdir()) == before


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "tokenizer.json", "1_Pooling/config.json"]
)
def test_a_missing_file(model, name):
    model.remove(name)
    assert_model_refused(model, name)


def test_a_link_to_a_missing_file_is_not_taken_for_no_file(model):
    model.remove("modules.json")
    (model.folder / "modules.json").symlink_to("../../blobs/0123")
    assert_model_refused(model, "modules.json", "link")


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "tokenizer.json", "modules.json"]
)
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_file_that_is_cut_off(model, name, share):
    data = (model.folder / name).read_bytes()
    (model.folder / name).write_bytes(data[: int(len(data) * share)])
    assert_model_refused(model, name, "cut off")


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "not a safetensors file"),
        (b"\3\0\0\0\0\0\0\0[1]", "should be an object"),
    ],
)
def test_weights_that_are_something_else(model, content, phrase):
    (model.folder / "model.safetensors").write_bytes(content)
    assert_model_refused(model, phrase)


def test_an_absent_tensor(model):
    model.save({name: tensor for name, tensor in model.tensors().items() if name != MATRIX})
    assert_model_refused(model, MATRIX)


@pytest.mark.parametrize(
    ("tensor", "phrase"),
    [(np.zeros((24, 40), np.float32), "[40, 24]"), (np.zeros((40, 24), np.int32), "I32")],
)
def test_a_tensor_of_the_wrong_shape_or_type(model, tensor, phrase):
    model.save(model.tensors() | {MATRIX: tensor})
    assert_model_refused(model, MATRIX, phrase)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("value", [np.nan, -np.inf])
@pytest.mark.parametrize(
    "name",
    [
        MATRIX,
        "embeddings.word_embeddings.weight",
        "encoder.relative_attention_bias.weight",
        "encoder.layer.0.output.LayerNorm.bias",
    ],
)
def test_a_nan_in_the_weights(model, name, value, kind):
    if np.isinf(value):
        float16(model)
    tensors = model.tensors()
    tensors[name].flat[-1] = value
    model.save(tensors)
    assert_model_refused(model, name, "NaN", flags=("--compute-type", kind))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", [MATRIX, "embeddings.LayerNorm.weight"])
def test_finite_weights_that_overflow(model, name, kind):
    tensors = model.tensors()
    model.save(tensors | {name: tensors[name] * np.float32(1e30)})
    assert_model_refused(model, "text 1", "NaN", flags=("--compute-type", kind))


def module(kind, path="x", index=2):
    return lambda model: model.insert_module(index, kind, path)


def dense_of_another_width(model):
    dense(model, "activation.Tanh")
    model.set("1_Pooling/config.json", pooling_mode=["mean", "max"])


def half_a_vocabulary(model):
    vocab_txt(model)
    path = model.folder / "vocab.txt"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:90]))


def no_special_tokens_around_a_text(model):
    model.set("tokenizer.json", post_processor=None)
    model.set("tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")


def more_tokens_than_vectors(model):
    model.set("tokenizer_config.json", added_tokens_decoder={"9000": {"content": "new"}})


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (setting("config.json", relative_attention_num_buckets=64), "should be 32"),
        (setting("config.json", model_type="bert"), "'model_type' is 'bert'"),
        (setting("config.json", model_type=None), "'model_type' is missing"),
        (setting("config.json", num_attention_heads=5), "divisor"),
        (setting("config.json", hidden_size="24"), "whole number"),
        (setting("config.json", num_hidden_layers=10**9), "num_hidden_layers"),
        (setting("config.json", hidden_act="mish"), "mish"),
        (setting("sentence_bert_config.json", max_seq_length=600), "from 2 to 512"),
        (setting("sentence_bert_config.json", transformer_task="fill-mask"), "fill-mask"),
        (setting("sentence_bert_config.json", processing_kwargs={"text": {}}), "not supported"),
        (setting("1_Pooling/config.json", pooling_mode="median"), "median"),
        (setting("2_Normalize/config.json", module_input_name="token_embeddings"), "token_emb"),
        (setting("config_sentence_transformers.json", default_prompt_name="x"), "prompts"),
        (setting("tokenizer.json", normalizer={"type": "NFKC"}), "NFKC"),
        (module("sentence_transformers.models.LSTM"), "LSTM"),
        (module("their_package.Normalize"), "their_package.Normalize"),
        (module("sentence_transformers.models.Dense", index=1), "out of place"),
        (module("sentence_transformers.models.Dense", "../elsewhere"), "outside its folder"),
        (module("sentence_transformers.models.Dense", "/etc"), "outside its folder"),
        (lambda model: dense(model, "activation.Softplus"), "Softplus"),
        (dense_of_another_width, "takes 24 values, but is given 48"),
        (setting("config_sentence_transformers.json", model_type="CrossEncoder"), "CrossEncoder"),
        (half_a_vocabulary, "vocab.txt is cut off"),
        (no_special_tokens_around_a_text, "post_processor"),
        (more_tokens_than_vectors, "9001 tokens"),
    ],
)
def test_settings_that_we_cannot_follow(model, change, phrase):
    change(model)
    assert_model_refused(model, phrase)


@pytest.mark.parametrize("length", ["1", "513"])
def test_a_length_outside_the_position_table(model, length):
    assert_model_refused(model, "from 2 to 512", flags=("--max-length", length))
