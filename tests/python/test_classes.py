"""What the Python classes add to the library: results' forms, configurations and pickles."""

import copy
import pickle
import shutil

import numpy as np
import pytest
from calls import SHORT
from checkpoints import FIXTURES, TINY, float16
from command import on_records, on_texts
from heads import (
    ANSWER,
    CHOICE,
    CHOICES,
    INPUTS,
    MASKED,
    MLM,
    RIGHT,
    SEQUENCE,
    TAGS,
    TEXTS,
    TOKEN,
    write_model,
    write_setfit_body,
    write_text_model,
)
from test_references import assert_close

import mpnet

SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 40}


def repickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("Model", ["last_hidden_state", "pooler_output"]),
        (MLM, ["loss", "logits", "last_hidden_state"]),
        (SEQUENCE, ["loss", "logits"]),
        (CHOICE, ["loss", "logits"]),
        (TOKEN, ["loss", "logits"]),
        (ANSWER, ["loss", "start_logits", "end_logits"]),
    ],
)
def test_an_output_unpacks_as_its_named_fields(tmp_path, kind, names):
    model = getattr(mpnet, f"MPNet{kind}").from_pretrained(write_model(tmp_path, kind))
    assert isinstance(model, mpnet.MPNetPretrainedModel)
    output = model(**INPUTS[kind], token_type_ids=0 * INPUTS[kind]["input_ids"])
    for i, (name, value) in enumerate(zip(names, output, strict=True)):
        assert getattr(output, name) is output[name] is output[i] is value
    np.testing.assert_equal(dict(repickled(output)), dict(output))
    unlabelled = model(INPUTS[kind]["input_ids"].tolist())
    assert (unlabelled.loss, unlabelled.attentions) == (None, None)
    assert unlabelled.keys() == [name for name in names if name != "loss"]


def test_a_missing_pooler_unpacks_as_none(tmp_path):
    _, pooled = mpnet.MPNetModel.from_pretrained(write_model(tmp_path, MLM))(**RIGHT)
    assert pooled is None


def test_the_number_of_choices_is_checked():
    model = mpnet.MPNetForMultipleChoice(mpnet.MPNetConfig(**SMALL), num_choices=2)
    with pytest.raises(ValueError, match="has 3 choices"):
        model(**CHOICES)
    assert model(**CHOICES, num_choices=3).logits.shape == (2, 3)


def test_a_configuration_goes_through_a_model_and_its_folder(tmp_path):
    config = mpnet.MPNetConfig(**SMALL, id2label={"1": "yes", "0": "no", "2": "maybe"})
    config.problem_type = "multi_label_classification"
    assert (config.num_classes, config.label2id["yes"], config.layer_norm_eps) == (3, 1, 1e-5)
    model = mpnet.MPNetForSequenceClassification(config)
    assert model.config == config == repickled(config) != mpnet.MPNetConfig()
    model.save_pretrained(tmp_path)
    assert mpnet.MPNetConfig.from_pretrained(tmp_path).id2label == config.id2label
    with pytest.raises(AttributeError, match="cannot change"):
        model.config.num_labels = 5
    with pytest.raises(TypeError, match="whole new"):
        config.id2label[0] = "never"
    assert mpnet.MPNetConfig(**config.to_dict()) == config
    copy.copy(model.config).hidden_size = 16


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"hiden_size": 8}, TypeError),
        ({"hidden_size": "8"}, TypeError),
        ({"hidden_size": 7}, ValueError),
        ({"id2label": {0: "a", 2: "b"}}, ValueError),
        ({"num_labels": 3, "id2label": {0: "a"}}, ValueError),
    ],
)
def test_a_wrong_configuration_is_refused(fields, error):
    with pytest.raises(error):
        mpnet.MPNetConfig(**fields)


def test_the_tasks_give_the_commands_results(tmp_path):
    def both(task, kind, **fields):
        folder = write_text_model(tmp_path / f"{kind}{len(fields)}", kind, **fields)
        return repickled(task(folder)), folder

    model, folder = both(mpnet.TextClassifier, SEQUENCE)
    rows = on_texts("classify", folder, TEXTS)
    assert_close(model.classify(TEXTS), [row["labels"] for row in rows])
    best = [labels[0]["score"] for labels in model.classify(TEXTS, TEXTS[::-1], top_k=2)]
    assert model.scores(TEXTS, TEXTS[::-1]).max(1).tolist() == best

    model, folder = both(mpnet.TextClassifier, SEQUENCE, labels=1)
    assert_close(model.rerank("a", TEXTS, top_k=3), on_texts("rerank a", folder, TEXTS)[:3])

    model, folder = both(mpnet.Tagger, TOKEN, labels=TAGS)
    assert_close(model.tag(TEXTS), [row["entities"] for row in on_texts("tag", folder, TEXTS)])
    assert [len(tags) for tags in model.tag_words([["a", "b"], []])] == [2, 0]

    model, folder = both(mpnet.QuestionAnswerer, ANSWER)
    rows = on_texts("answer", folder, TEXTS, "--context", TEXTS[9], "--top-k", "3")
    assert_close(model.answer(TEXTS, TEXTS[9], top_k=3), [row["answers"] for row in rows])

    model, folder = both(mpnet.MultipleChooser, CHOICE)
    rows = on_records("choose", folder, [{"prompt": "a", "choices": TEXTS}])
    assert_close(model.choose("a", TEXTS), rows)
    assert_close(model.choose(["a"], [TEXTS]), rows)

    model, folder = both(mpnet.MaskFiller, MLM)
    rows = on_texts("fill-mask", folder, MASKED)
    assert_close(model.fill_mask(MASKED), [row["masks"] for row in rows])
    with pytest.raises(ValueError, match="the text at index 1: it has no <mask>"):
        model.fill_mask(["<mask>", "a"])


def test_a_folders_model_pickles_as_its_name_and_settings(model, monkeypatch):
    monkeypatch.chdir(model.folder.parent)
    original = mpnet.SentenceTransformer("model", pooling="cls", token="secret")
    original.max_seq_length = 5
    pickled = pickle.dumps(original)
    assert len(pickled) < 1000
    assert b"secret" not in pickled
    monkeypatch.chdir("/")
    for twin in (pickle.loads(pickled), copy.deepcopy(original)):
        np.testing.assert_array_equal(twin.encode("a b c"), original.encode("a b c"))


def test_a_folder_that_has_changed_is_not_taken_for_the_pickled_model(model):
    pickled = pickle.dumps(mpnet.TextEmbedding(model))
    float16(model)
    with pytest.raises(mpnet.ModelError, match="no longer holds"):
        pickle.loads(pickled)


def test_a_model_whose_folder_has_changed_pickles_with_its_weights(model, tmp_path):
    original = mpnet.SentenceTransformer(model)
    model.write("unrelated.json", {})
    assert len(pickle.dumps(original)) < 1000
    original.max_seq_length = 5
    original.save(model)
    np.testing.assert_array_equal(repickled(original).encode("a b"), original.encode("a b"))

    tagger = mpnet.Tagger(write_text_model(tmp_path / "tagger", TOKEN))
    shutil.rmtree(tmp_path / "tagger")
    with pytest.raises(mpnet.ModelError, match="cannot be pickled"):
        pickle.dumps(tagger)


def test_weights_that_are_rewritten_in_place_are_an_error_and_no_crash(model, tmp_path):
    loaded = mpnet.TextEmbedding(model)
    (model.folder / "model.safetensors").write_bytes(b"")
    for call in (loaded.embed, loaded.embed_tokens, lambda _: loaded.save_pretrained(tmp_path)):
        with pytest.raises(mpnet.FileError, match="written to while it was in use"):
            call("a")


def test_a_tokenizers_attributes_take_effect_or_are_refused(tmp_path):
    tokenizer = mpnet.MPNetTokenizer.from_pretrained(TINY)
    tokenizer.model_max_length, tokenizer.padding_side = 4, "left"
    tokenizer.save_pretrained(tmp_path)
    saved = mpnet.MPNetTokenizer.from_pretrained(tmp_path)
    assert saved.encode("the", padding="max_length") == [1, 0, 5, 2]
    with pytest.raises(AttributeError, match="no effect"):
        tokenizer.truncation_side = "left"
    with pytest.raises(AttributeError, match="model's length"):
        mpnet.SentenceTransformer(TINY).tokenizer.model_max_length = 4


def test_a_setfit_models_body_is_part_of_its_source(tmp_path, model):
    folder = write_setfit_body(tmp_path / "setfit")
    shutil.copytree(FIXTURES / "setfit/named", folder, dirs_exist_ok=True)
    pickled = pickle.dumps(mpnet.TextClassifier(folder))
    assert pickle.loads(pickled).labels
    float16(model)
    (model.folder / "model.safetensors").replace(folder / "model.safetensors")
    with pytest.raises(mpnet.ModelError, match="no longer holds"):
        pickle.loads(pickled)


def test_a_model_made_in_memory_pickles_with_its_weights():
    model = mpnet.MPNetModel(mpnet.MPNetConfig(**SMALL), seed=5, compute_type="int8")
    twin = repickled(repickled(model))
    assert twin.compute_type == "int8"
    np.testing.assert_equal(tuple(twin(**RIGHT)), tuple(model(**RIGHT)))


def test_a_tokenizer_and_its_results_pickle():
    tokenizer = mpnet.MPNetTokenizer.from_pretrained(TINY)
    tokenizer.padding_side = "left"
    assert repickled(tokenizer)(SHORT, padding=True) == repickled(tokenizer(SHORT, padding=True))
