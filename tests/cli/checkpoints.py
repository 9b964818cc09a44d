"""Variants of the tiny model. scripts/reference/make_fixtures.py runs each of them through
sentence-transformers, and the tests run the same ones through us."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

FIXTURES = Path(__file__).parents[1] / "fixtures"
TINY = FIXTURES / "tiny"
WIDTH = 24
POOLING_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
PROSE = (
    "the ferry leaves at noon and the train to the city is late again , so we walk by the river "
    "with a map of old streets . it was not cold for an hour but then rain came in from the sea"
)


def text_of_length(tokens):
    """Each of these words is one token, in the tiny vocabulary and in the real one."""
    return " ".join(np.random.RandomState(tokens).choice(PROSE.split(), tokens - 2))


def random_encoder(vocabulary, width, heads, layers, inner):
    """Unlike freshly initialised weights, these show a mistake with any bias or gain."""
    random = np.random.RandomState(width)
    tensors = {}

    def add(name, shape, deviation, mean=0):
        tensors[name] = random.normal(mean, deviation, shape).astype(np.float32)

    def add_linear(name, inputs, outputs):
        add(f"{name}.weight", (outputs, inputs), inputs**-0.5)
        add(f"{name}.bias", outputs, 0.2)

    def add_norm(name):
        add(f"{name}.LayerNorm.weight", width, 0.3, mean=1)
        add(f"{name}.LayerNorm.bias", width, 0.2)

    add("embeddings.word_embeddings.weight", (vocabulary, width), 1)
    add("embeddings.position_embeddings.weight", (514, width), 1)
    add_norm("embeddings")
    add("encoder.relative_attention_bias.weight", (32, heads), 2)
    for layer in (f"encoder.layer.{i}" for i in range(layers)):
        for part in "qkvo":
            add_linear(f"{layer}.attention.attn.{part}", width, width)
        add_norm(f"{layer}.attention")
        add_linear(f"{layer}.intermediate.dense", width, inner)
        add_linear(f"{layer}.output.dense", inner, width)
        add_norm(f"{layer}.output")
    return tensors


class Checkpoint:
    """A copy of the tiny model, to change."""

    def __init__(self, folder):
        self.folder = Path(shutil.copytree(TINY, folder))

    def __fspath__(self):
        return str(self.folder)

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def write(self, name, value):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(json.dumps(value))

    def set(self, name, **fields):
        self.write(name, self.read(name) | fields)

    def remove(self, name):
        (self.folder / name).unlink()

    def tensors(self):
        return {k: v.copy() for k, v in load_file(self.folder / "model.safetensors").items()}

    def save(self, tensors, name="model.safetensors"):
        save_file(tensors, self.folder / name, metadata={"format": "pt"})

    def insert_module(self, index, kind, path):
        modules = self.read("modules.json")
        module = {"idx": index, "name": path, "path": path, "type": kind}
        self.write("modules.json", [*modules[:index], module, *modules[index:]])


def old_layout(model, modes=("mean",)):
    modules = model.read("modules.json")
    for module in modules:
        module["type"] = "sentence_transformers.models." + module["type"].split(".")[-1]
    model.write("modules.json", modules)
    shutil.rmtree(model.folder / "2_Normalize")
    flags = {flag: mode in modes for mode, flag in reversed(POOLING_FLAGS.items())}
    model.write("1_Pooling/config.json", {"word_embedding_dimension": WIDTH} | flags)
    model.write("sentence_bert_config.json", {"max_seq_length": 20, "do_lower_case": False})
    model.write("config_sentence_transformers.json", {})


def encoder_in_a_subfolder(model):
    old_layout(model)
    (model.folder / "0_Transformer").mkdir()
    for pattern in ("config.json", "model.*", "tokenizer*", "sentence_bert*"):
        for file in model.folder.glob(pattern):
            file.rename(model.folder / "0_Transformer" / file.name)
    modules = model.read("modules.json")
    modules[0]["path"] = "0_Transformer"
    model.write("modules.json", modules)


def pooling(model, mode, **settings):
    model.set("1_Pooling/config.json", pooling_mode=mode, **settings)
    model.write("modules.json", model.read("modules.json")[:2])


def prompt_left_out_of_pooling(model):
    pooling(model, list(POOLING_FLAGS), include_prompt=False)
    model.set("config_sentence_transformers.json", default_prompt_name="query")


def dense(model, activation, outputs=10, bias=True, residual=False, inputs=WIDTH):
    config = {"in_features": inputs, "out_features": outputs, "bias": bias}
    config |= {"activation_function": f"torch.nn.modules.{activation}", "use_residual": residual}
    model.write("3_Dense/config.json", config)
    shapes = {"linear.weight": (outputs, inputs)}
    shapes |= {"linear.bias": outputs} if bias else {}
    shapes |= {"residual.weight": (outputs, inputs)} if residual and outputs != inputs else {}
    random = np.random.RandomState(1)
    tensors = {k: random.normal(0, 0.3, shape).astype(np.float32) for k, shape in shapes.items()}
    model.save(tensors, "3_Dense/model.safetensors")
    model.insert_module(2, "sentence_transformers.models.Dense", "3_Dense")


def dropout(model):
    model.write("3_Dropout/config.json", {"dropout": 0.5})
    model.insert_module(2, "sentence_transformers.models.Dropout", "3_Dropout")


def shape(model, width, heads, layers, inner):
    sizes = {"hidden_size": width, "num_attention_heads": heads, "intermediate_size": inner}
    model.set("config.json", num_hidden_layers=layers, **sizes)
    model.set("1_Pooling/config.json", embedding_dimension=width)
    model.save(random_encoder(model.read("config.json")["vocab_size"], width, heads, layers, inner))


def float16(model):
    model.save({name: tensor.astype(np.float16) for name, tensor in model.tensors().items()})


def bfloat16(model):
    """NumPy has no such type. The longer name also puts the data at an odd address."""
    model.save({k: (v.view(np.uint32) >> 16).astype(np.uint16) for k, v in model.tensors().items()})
    path = model.folder / "model.safetensors"
    data = path.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    header = data[8:end].replace(b'"U16"', b'"BF16"')
    header += b" " * (1 - len(header) % 2)
    path.write_bytes(len(header).to_bytes(8, "little") + header + data[end:])


def with_head_prefix(model):
    model.save({f"mpnet.{name}": tensor for name, tensor in model.tensors().items()})


def vocab_txt(model):
    vocabulary = model.read("tokenizer.json")["model"]["vocab"]
    lines = sorted(vocabulary, key=vocabulary.get)
    (model.folder / "vocab.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    model.remove("tokenizer.json")


def cased(model, lowercased_first=False):
    model.set("tokenizer_config.json", do_lower_case=False)
    model.set("sentence_bert_config.json", do_lower_case=lowercased_first)


def cased_in_tokenizer_json_alone(model, tokenizer_class):
    normalizer = model.read("tokenizer.json")["normalizer"] | {"lowercase": False}
    model.set("tokenizer.json", normalizer=normalizer)
    config = model.read("tokenizer_config.json") | {"tokenizer_class": tokenizer_class}
    del config["do_lower_case"]
    model.write("tokenizer_config.json", config)


def early_file_name(model):
    old_layout(model)
    model.write("sentence_roberta_config.json", model.read("sentence_bert_config.json"))
    model.remove("sentence_bert_config.json")


def setting(name, **fields):
    return lambda model: model.set(name, **fields)


VARIANTS = {
    "as_saved": lambda model: None,
    "old_layout": old_layout,
    "old_layout_with_every_pooling": partial(old_layout, modes=POOLING_FLAGS),
    "encoder_in_a_subfolder": encoder_in_a_subfolder,
    "no_modules": lambda model: model.remove("modules.json"),
    **{f"pooling_{mode}": partial(pooling, mode=mode) for mode in POOLING_FLAGS},
    "pooling_list": partial(pooling, mode=["mean", "cls"]),
    "prompt_left_out_of_pooling": prompt_left_out_of_pooling,
    "default_prompt": setting("config_sentence_transformers.json", default_prompt_name="document"),
    "truncate_dim": setting("config_sentence_transformers.json", truncate_dim=7),
    **{
        f"dense_{name}": partial(dense, activation=f"activation.{name}")
        for name in ("Tanh", "ReLU", "GELU", "SiLU", "Sigmoid")
    },
    "dense_plain": partial(dense, activation="linear.Identity", bias=False),
    "dense_residual": partial(dense, activation="activation.Tanh", outputs=WIDTH, residual=True),
    "dense_projected_residual": partial(dense, activation="activation.Tanh", residual=True),
    "dropout": dropout,
    **{name: setting("config.json", hidden_act=name) for name in ("gelu_new", "relu", "silu")},
    "large_epsilon": setting("config.json", layer_norm_eps=0.1),
    "one_narrow_head": partial(shape, width=7, heads=1, layers=1, inner=3),
    "wide_and_deep": partial(shape, width=130, heads=5, layers=4, inner=300),
    "float16": float16,
    "bfloat16": bfloat16,
    "with_head_prefix": with_head_prefix,
    "vocab_txt": vocab_txt,
    "cased": cased,
    "cased_but_lowercased_first": partial(cased, lowercased_first=True),
    **{
        f"cased_for_{name}": partial(cased_in_tokenizer_json_alone, tokenizer_class=name)
        for name in ("MPNetTokenizer", "PreTrainedTokenizerFast")
    },
    "early_file_name": early_file_name,
    "passage_prompt_only": setting("config_sentence_transformers.json", prompts={"passage": "a "}),
    "accents_kept": setting("tokenizer_config.json", strip_accents=False),
    "cut_from_the_left": setting("tokenizer_config.json", truncation_side="left"),
}
SIMILARITIES = ("cosine", "dot", "euclidean", "manhattan")
SIMILAR_TEXTS = ["the ferry leaves", "a train is late", "the ferry leaves at noon"]

# On both sides of each bucket's edge, of the change to integer attention, and of the limits.
REAL_LENGTHS = [3, 8, 9, 12, 13, 16, 17, 23, 24, 32, 33, 46, 47, 64, 65, 91, 92, 127, 128, 384, 520]
REAL_MODELS = ("all-mpnet-base-v2", "paraphrase-mpnet-base-v2")
MULTILINGUAL = "paraphrase-multilingual-mpnet-base-v2"
REAL_MASKED = [
    "The ferry leaves at <mask>.",
    "Paris is the <mask> of France.",
    "Die <mask> fährt um zwölf <mask> ab.",
    "Паром отходит в <mask>.",
    "渡轮中午<mask>。",
]


def with_similarity(model, function):
    pooling(model, "mean")
    model.set("config_sentence_transformers.json", similarity_fn_name=function)
