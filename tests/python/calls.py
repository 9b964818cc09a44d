"""Calls that must give the same with our classes as with the reference's. The script
scripts/reference/make_python_fixtures.py records the reference's results."""

import numpy as np
from checkpoints import PROSE

SHORT = ["the ferry leaves at noon", "", "a train is late again, Pâris"]
OTHER = ["the sea", "it was not cold for an hour", "rain"]
WORDS = [text.split() for text in SHORT[::2]]
EVERYTHING = {
    f"return_{name}": True
    for name in ("token_type_ids", "special_tokens_mask", "offsets_mapping", "length")
}


def plain(value):
    if hasattr(value, "items"):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return {"type": str(value.dtype).removeprefix("torch."), "values": value.tolist()}
    return value


def places(encoding, rows):
    return [[encoding.tokens(i), encoding.word_ids(i), encoding.sequence_ids(i)] for i in rows]


TOKENIZER_CALLS = {
    "one": lambda t: t(SHORT[0]),
    "one_with_everything": lambda t: t(SHORT[2], **EVERYTHING),
    "one_as_array": lambda t: t(SHORT[0], return_tensors="np"),
    "pair": lambda t: t(SHORT[0], OTHER[0], **EVERYTHING),
    "empty_second": lambda t: [t(SHORT[0], ""), t.padding_side],
    "batch": lambda t: t(SHORT, return_attention_mask=False),
    "pairs": lambda t: t(SHORT, OTHER, padding=True, return_tensors="np", **EVERYTHING),
    "pairs_as_tuples": lambda t: t([(SHORT[0], OTHER[0]), (SHORT[2], OTHER[1])]),
    "length_alone_cuts": lambda t: t(SHORT, max_length=4),
    "padding_alone_does_not": lambda t: t(SHORT, max_length=6, padding="max_length"),
    "uncut": lambda t: len(t(PROSE * 20)["input_ids"]),
    "cut_at_the_models_length": lambda t: len(t(PROSE * 20, truncation=True)["input_ids"]),
    "padded_to_the_models_length": lambda t: len(t("a", padding="max_length")["input_ids"]),
    "only_second": lambda t: t(OTHER[0], PROSE, max_length=12, truncation="only_second"),
    "multiple": lambda t: t(SHORT, padding="longest", pad_to_multiple_of=8, padding_side="left"),
    "no_special_tokens": lambda t: t(SHORT, add_special_tokens=False),
    "windows": lambda t: t(
        [PROSE, "a"], max_length=16, stride=5, truncation=True, return_overflowing_tokens=True
    ),
    "windows_of_one": lambda t: t(PROSE, max_length=30, return_overflowing_tokens=True),
    "words": lambda t: t(WORDS[1], is_split_into_words=True, **EVERYTHING),
    "batch_of_words": lambda t: t(WORDS, WORDS[::-1], is_split_into_words=True),
    "places": lambda t: places(t(SHORT, OTHER, padding=True), (0, 2, -1)),
    "places_of_words": lambda t: places(t(WORDS, is_split_into_words=True), (0, 1)),
    "encode": lambda t: t.encode(SHORT[0], OTHER[0], max_length=8, truncation=True),
    "tokenize": lambda t: t.tokenize(SHORT[2]),
    "decode": lambda t: t.decode(np.array(t.encode(SHORT[2]))),
    "batch_decode": lambda t: t.batch_decode(t(SHORT).input_ids, skip_special_tokens=True),
    "to_ids": lambda t: [t.convert_tokens_to_ids(x) for x in ("ferry", ["the", "no such token"])],
    "to_tokens": lambda t: [t.convert_ids_to_tokens(x, True) for x in (5, [0, 5, 6, 2])],
    "to_string": lambda t: t.convert_tokens_to_string(["the", "##s", ",", "a"]),
    "mask": lambda t: t.get_special_tokens_mask([0, 5, 4, 2, 1], already_has_special_tokens=True),
    "counts": lambda t: [len(t), t.num_special_tokens_to_add(), t.num_special_tokens_to_add(True)],
    "vocabulary": lambda t: sorted(t.get_vocab().items()),
    "specials": lambda t: [t.cls_token, t.sep_token_id, t.mask_token, sorted(t.all_special_ids)],
}


def changed(model, **attributes):
    for name, value in attributes.items():
        setattr(model, name, value)
    return model


def scores(model, compare):
    return compare(model.encode(SHORT, truncate_dim=9), model.encode(OTHER, truncate_dim=9))


# Each takes the class, with the tiny model's folder already given, and the module `util`.
MODEL_CALLS = {
    "one": lambda new, util: new().encode(SHORT[0]),
    "batch": lambda new, util: new().encode(SHORT, batch_size=2, show_progress_bar=False),
    "prompt": lambda new, util: new().encode(SHORT, prompt="the sea "),
    "prompt_name": lambda new, util: new().encode(SHORT, "query"),
    "query": lambda new, util: new().encode_query(SHORT[0]),
    "document": lambda new, util: new().encode_document(SHORT),
    "own_prompts": lambda new, util: new(prompts={"a": "rain "}, default_prompt_name="a").encode(
        ""
    ),
    "prompts_kept": lambda new, util: new(prompts={"a": "rain "}).prompts,
    "truncated": lambda new, util: new(truncate_dim=5).encode(SHORT),
    "truncated_more": lambda new, util: new(truncate_dim=5).encode(SHORT, truncate_dim=9),
    "renormalized": lambda new, util: new().encode(
        SHORT, truncate_dim=5, normalize_embeddings=True
    ),
    "dimensions": lambda new, util: [
        new(truncate_dim=n).get_embedding_dimension() for n in (5, 99)
    ],
    "tokens": lambda new, util: new().encode(SHORT, "query", output_value="token_embeddings"),
    "tokens_of_one": lambda new, util: new().encode("noon", output_value="token_embeddings"),
    "binary": lambda new, util: new().encode(SHORT, precision="binary"),
    "ubinary": lambda new, util: new(truncate_dim=13).encode(SHORT[0], precision="ubinary"),
    "shorter": lambda new, util: changed(new(), max_seq_length=4).encode(SHORT),
    "longer": lambda new, util: changed(new(), max_seq_length=512).encode(PROSE * 20),
    "length": lambda new, util: [new().max_seq_length, new().tokenizer.model_max_length],
    **{
        f"{name}_{method}": lambda new, util, name=name, method=method: scores(
            new(), getattr(new(similarity_fn_name=name), method)
        )
        for name in ("cosine", "dot", "euclidean", "manhattan")
        for method in ("similarity", "similarity_pairwise")
    },
    "passage": lambda new, util: changed(new(), prompts={"passage": "a "}).encode_document(SHORT),
    "pairwise_of_two": lambda new, util: util.pairwise_cos_sim(*new().encode(OTHER[:2])),
    "cos_sim": lambda new, util: util.cos_sim([1.0, 2.0], [[2.0, 1.0], [0.0, 0.0]]),
    "dot_score": lambda new, util: scores(new(), util.dot_score),
    "search": lambda new, util: scores(new(), lambda *x: util.semantic_search(*x, top_k=2)),
    "search_one_by_dot": lambda new, util: scores(
        new(), lambda a, b: util.semantic_search(a[0], b, score_function=util.dot_score)
    ),
}
