#include "arguments.h"

namespace mpnet::python {
namespace {

template <auto method>
auto call(const TextEmbedding& model, nb::handle texts, const nb::kwargs& keywords) {
  const Keywords given(keywords);
  Follower follower(given["on_progress"]);
  EmbedOptions options = embed_options_from(given);
  options.on_progress = follower.callback();
  TextViews views;
  const Texts viewed = views.each(texts, "texts");
  return follower.run([&] { return (model.*method)(viewed, options); });
}

Floats embed(const TextEmbedding& model, nb::handle texts, const nb::kwargs& keywords) {
  return to_numpy(call<&TextEmbedding::embed>(model, texts, keywords));
}

List embed_tokens(const TextEmbedding& model, nb::handle texts, const nb::kwargs& keywords) {
  return list_of(call<&TextEmbedding::embed_tokens>(model, texts, keywords),
                 [](Matrix& tokens) { return to_numpy(std::move(tokens)); });
}

// The vectors, and the index, start and end of each.
List embed_chunks(const TextEmbedding& model, nb::handle texts, const nb::kwargs& keywords) {
  Chunks chunks = call<&TextEmbedding::embed_chunks>(model, texts, keywords);
  IntArray places = IntArray::filled({3, chunks.places.size()});
  for (std::size_t i = 0; const Chunks::Place& place : chunks.places) {
    places.at({0})[i] = static_cast<std::int64_t>(place.text);
    places.at({1})[i] = static_cast<std::int64_t>(place.characters.begin);
    places.at({2})[i++] = static_cast<std::int64_t>(place.characters.end);
  }
  List result;
  result.append(to_numpy(std::move(chunks.vectors)));
  result.append(to_numpy(std::move(places)));
  return result;
}

Dictionary config_of(const TextEmbedding& model) {
  Dictionary config;
  config["max_length"] = model.config().max_length;
  config["truncate_dim"] = model.config().truncate_dim;
  config["prompts"] = model.config().prompts;
  config["default_prompt_name"] = model.config().default_prompt_name;
  config["similarity"] = to_string(model.config().similarity);
  return config;
}

TextEmbedding with_config(const TextEmbedding& model, const nb::dict& fields) {
  EmbeddingConfig config{.max_length = model.max_length()};
  const Keywords given(fields);
  given.read("max_length", config.max_length)
      .read("truncate_dim", config.truncate_dim)
      .read("default_prompt_name", config.default_prompt_name)
      .read("similarity", config.similarity, parse_similarity);
  if (!nb::try_cast(given["prompts"], config.prompts))
    reject("prompts", given["prompts"], "a dict of str");
  return model.with(std::move(config));
}

// Each query's (index, score) pairs.
List pairs_of(const std::vector<std::vector<Scored>>& hits) {
  return list_of(hits, [](const std::vector<Scored>& own) {
    return list_of(own, [](Scored hit) { return nb::make_tuple(hit.index, hit.score); });
  });
}

void bind_vectors(nb::module_& module) {
  module.def("similarity", [](const Vectors& a, const Vectors& b, const nb::kwargs& keywords) {
    const Settings settings = settings_from(keywords);
    Similarity function = Similarity::cosine;
    Keywords(keywords).read("function", function, parse_similarity);
    return to_numpy(
        without_gil([&] { return similarity(view_of(a), view_of(b), function, settings); }));
  });
  module.def("paired_similarity", [](const Vectors& a, const Vectors& b, std::string_view name) {
    return without_gil(
        [&] { return paired_similarity(view_of(a), view_of(b), parse_similarity(name)); });
  });
  module.def(
      "search", [](const Vectors& queries, const Vectors& corpus, const nb::kwargs& keywords) {
        const Settings settings = settings_from(keywords);
        Similarity function = Similarity::cosine;
        std::size_t count = corpus.shape(0);
        Keywords(keywords).read("function", function, parse_similarity).read("top_k", count);
        return pairs_of(without_gil(
            [&] { return search(view_of(queries), view_of(corpus), count, function, settings); }));
      });
}

}  // namespace

void bind_embedding(nb::module_& module) {
  const auto texts = nb::arg("texts").none();
  loadable<TextEmbedding>(module, "TextEmbedding")
      .def("embed", embed, texts, nb::arg("options"))
      .def("embed_tokens", embed_tokens, texts, nb::arg("options"))
      .def("embed_chunks", embed_chunks, texts, nb::arg("options"))
      .def(
          "token_count",
          [](const TextEmbedding& model, nb::handle text) {
            TextViews views;
            const std::string_view viewed = views.one(text, "text");
            return without_gil([&] { return model.token_count(viewed); });
          },
          nb::arg("text").none())
      .def("similarity",
           [](const TextEmbedding& model, const Vectors& a, const Vectors& b) {
             return to_numpy(without_gil([&] { return model.similarity(view_of(a), view_of(b)); }));
           })
      .def("search",
           [](const TextEmbedding& model, const Vectors& queries, const Vectors& corpus,
              const nb::kwargs& keywords) {
             std::size_t count = corpus.shape(0);
             Keywords(keywords).read("top_k", count);
             return pairs_of(without_gil(
                 [&] { return model.search(view_of(queries), view_of(corpus), count); }));
           })
      .def("tokenizer", &TextEmbedding::tokenizer)
      .def("prompt", [](const TextEmbedding& model) { return model.describe().at("prompt"); })
      .def("config", config_of)
      .def("with_config", with_config)
      .def("save", save<TextEmbedding>)
      .def("dimension", &TextEmbedding::dimension)
      .def("max_length", &TextEmbedding::max_length)
      .def("threads", &TextEmbedding::threads)
      .def("instruction_set", &TextEmbedding::instruction_set)
      .def("compute_type",
           [](const TextEmbedding& model) { return to_string(model.compute_type()); });
  bind_vectors(module);
}

}  // namespace mpnet::python
