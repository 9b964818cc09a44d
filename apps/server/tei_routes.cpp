// The routes of Text Embeddings Inference.

#include <mpnet/version.h>

#include "operations.h"
#include "results/results.h"
#include "routes.h"
#include "writing.h"

namespace mpnet::server::tei {
namespace {

std::string_view filled(const Field& text) {
  if (text.is_empty()) throw Refusal(Fault::empty, "`{}` cannot be empty", text.name());
  return text.text();
}

std::optional<bool> truncates_left(const Body& body) {
  const Field side = body.option("truncation_direction");
  if (!side) return std::nullopt;
  if (side.text() == "left" || side.text() == "Left") return true;
  if (side.text() != "right" && side.text() != "Right") side.reject("'left' or 'right'");
  return false;
}

EmbedOptions embed_options(const Asked& asked) {
  const Field prompt = asked.body.option("prompt_name");
  return {.prompt_name = prompt ? std::string(prompt.text()) : asked.options.prompt_name,
          .truncate_left = truncates_left(asked.body)};
}

// Ids are taken as they are, with no special tokens added. So a request has either ids or texts.
std::vector<Input> texts_or_ids(const Asked& asked, EmbedOptions& options) {
  const std::vector<Field> fields = asked.body.one_or_batch(asked.body["inputs"]);
  options.add_special_tokens = !fields[0].holds_ids();
  std::vector<Input> inputs;
  inputs.reserve(fields.size());
  for (const Field& field : fields) {
    inputs.push_back({options.add_special_tokens
                          ? filled(field)
                          : asked.body.keep(asked.model.tokenizer().decode(field.ids()))});
  }
  return inputs;
}

Input text_or_pair(const Field& field) {
  if (!field.is_list() || field.is_empty()) return {filled(field)};
  const std::vector<Field> texts = field.items();
  if (texts.size() > 2)
    field.reject("one text or a pair (a batch of texts is [[\"a\"], [\"b\"], [\"c\"]])");
  return texts.size() == 1 ? Input{filled(texts[0])} : Input{texts[0].text(), texts[1].text()};
}

ClassifyOptions classify_options(const Body& body) {
  const Field function = body.option("function_to_apply");  // Hugging Face's name for it.
  return {.raw_scores = body.option("raw_scores").flag(function && function.text() == "none"),
          .truncate_left = truncates_left(body)};
}

void append_tokens(const MPNetTokenizer& tokenizer, std::string_view text, const Encoding& encoding,
                   std::string& out) {
  std::size_t place = 0;
  append_list(encoding.ids, out, [&](std::int32_t id) {
    const Offsets bytes = encoding.offsets[place];
    const bool special = !encoding.first.contains(place++);
    fmt::format_to(std::back_inserter(out), FMT_COMPILE(R"({{"id":{},"text":)"), id);
    append_json_string(special ? tokenizer.id_to_token(id) : text.substr(bytes.begin, bytes.size()),
                       out);
    out += special ? R"(,"special":true,"start":null,"stop":null})"
                   : fmt::format(FMT_COMPILE(R"(,"special":false,"start":{},"stop":{}}})"),
                                 bytes.begin, bytes.end);
  });
}

JsonObject model_type(const ServedModel& model) {
  if (model.task() == Task::embed) {
    const std::string pooling = model.as<TextEmbedding>().describe().at("pooling");
    return {{"embedding", {{"pooling", pooling == "lasttoken" ? "last_token" : pooling}}}};
  }
  if (model.task() != Task::classify)
    return {{std::string(to_string(model.task())), JsonObject::object()}};
  JsonObject labels;
  for (std::size_t id = 0; const std::string& label : model.as<TextClassifier>().labels()) {
    labels["id2label"][std::to_string(id)] = label;
    labels["label2id"][label] = id++;
  }
  return {{model.is_reranker() ? "reranker" : "classifier", std::move(labels)}};
}

}  // namespace

Call embed(const Asked& asked) {
  const auto& model = asked.model.as<TextEmbedding>();
  EmbedOptions options = embed_options(asked);
  options.normalize = asked.body.option("normalize").flag(true);
  std::vector<Input> inputs = texts_or_ids(asked, options);
  const auto dimensions = asked.body.option("dimensions").count(1, model.dimension());
  return {{embedding(model, options, dimensions), std::move(inputs), may_truncate(asked)},
          [](const Outcome& outcome, std::string& out) { append_vectors(outcome.outputs, out); }};
}

Call embed_all(const Asked& asked) {
  const auto& model = asked.model.as<TextEmbedding>();
  if (model.overflow() == Overflow::mean)
    throw Refusal(Fault::wrong_task, "a server with --overflow mean gives no vectors for tokens");
  EmbedOptions options = embed_options(asked);
  std::vector<Input> inputs = texts_or_ids(asked, options);
  return {{token_embedding(model, options), std::move(inputs), may_truncate(asked)},
          [](const Outcome& outcome, std::string& out) {
            append_list(outcome.outputs, out,
                        [&](const Output& output) { append_rows(output.values, out); });
          }};
}

Call similarity(const Asked& asked) {
  const auto& model = asked.model.as<TextEmbedding>();
  const Field given = asked.body["inputs"];
  std::vector<Input> inputs{{filled(given["source_sentence"])}};
  for (const Field& text : asked.body.batch(given["sentences"])) inputs.push_back({filled(text)});
  return {{embedding(model, embed_options(asked)), std::move(inputs), may_truncate(asked)},
          [](const Outcome& outcome, std::string& out) {
            std::vector<float> cosines;
            for (const Output& other : std::span(outcome.outputs).subspan(1))
              cosines.push_back(paired_similarity(outcome.outputs[0].values, other.values)[0]);
            append_numbers(cosines, out);
          }};
}

Call predict(const Asked& asked) {
  const auto& model = asked.model.as<TextClassifier>();
  const Field given = asked.body["inputs"];
  const bool batch = given.is_list() && !given.is_empty() && given.items()[0].is_list();
  std::vector<Input> inputs;
  for (const Field& field : batch ? asked.body.batch(given) : std::vector{given})
    inputs.push_back(text_or_pair(field));
  const std::size_t shown = asked.body.option("top_k").count(1, INT32_MAX).value_or(SIZE_MAX);
  return {
      {classifying(model, classify_options(asked.body)), std::move(inputs), may_truncate(asked)},
      [&model, batch, shown](const Outcome& outcome, std::string& out) {
        const auto append_labels = [&](const Output& output) {
          out += json_text(labels_json(model, top_k(output.values.values(), shown)));
        };
        batch ? append_list(outcome.outputs, out, append_labels)
              : append_labels(outcome.outputs[0]);
      }};
}

Call rerank(const Asked& asked) {
  const auto& model = asked.model.as<TextClassifier>();
  if (!asked.model.is_reranker()) {
    throw Refusal(Fault::wrong_task,
                  "a reranker gives a pair one score, but this model has {} labels; use /predict",
                  model.labels().size());
  }
  const std::string_view query = asked.body["query"].text();
  std::vector<Input> pairs;
  for (const Field& text : asked.body.batch(asked.body["texts"]))
    pairs.push_back({query, text.text()});
  ClassifyOptions options = classify_options(asked.body);
  const bool raw_scores = std::exchange(options.raw_scores, true);
  const bool with_text = asked.body.option("return_text").flag(false);
  return {{classifying(model, options), pairs, may_truncate(asked)},
          [&model, pairs, raw_scores, with_text](const Outcome& outcome, std::string& out) {
            std::vector<float> logits;
            logits.reserve(outcome.outputs.size());
            for (const Output& output : outcome.outputs)
              logits.push_back(output.values.values()[0]);
            append_list(model.rank(logits, raw_scores), out, [&](Scored hit) {
              JsonObject rank{{"index", hit.index}, {"score", shortest(hit.score)}};
              if (with_text) rank["text"] = pairs[hit.index][1];
              out += json_text(rank);
            });
          }};
}

Call tokenize(const Asked& asked) {
  return {
      {}, [asked](const Outcome&, std::string& out) {
        constexpr std::size_t kBytesPerToken = 100;  // Of which a text has at most one a byte.
        const MPNetTokenizer& tokenizer = asked.model.tokenizer();
        const bool prompted = asked.model.task() == Task::embed;
        const std::string prompt =
            prompted ? asked.model.as<TextEmbedding>().describe(embed_options(asked)).at("prompt")
                     : "";
        const TokenizeOptions options{
            .add_special_tokens = asked.body.option("add_special_tokens").flag(true),
            .offsets = OffsetUnit::bytes};
        append_list(asked.body.one_or_batch(asked.body["inputs"]), out, [&](const Field& field) {
          const std::string text = prompt + std::string(filled(field));
          asked.memory.add(text.size() * kBytesPerToken);
          append_tokens(tokenizer, text, tokenizer.encode(text, options), out);
        });
      }};
}

Call decode(const Asked& asked) {
  return {{}, [asked](const Outcome&, std::string& out) {
            const bool skip_special = asked.body.option("skip_special_tokens").flag(true);
            append_list(asked.body.one_or_batch(asked.body["ids"]), out, [&](const Field& field) {
              out += json_text(asked.model.tokenizer().decode(field.ids(), skip_special));
            });
          }};
}

std::string info(const Site& site) {
  const auto& [model, options, metrics] = site;
  return json_text(
      {{"model_id", model.id()},
       {"model_sha", model.source().revision},
       {"model_dtype", to_string(model.base().compute_type())},
       {"served_model_name", model.names()[0]},
       {"model_type", model_type(model)},
       {"max_concurrent_requests", options.max_concurrent_requests},
       {"max_input_length", model.base().max_length()},
       {"max_batch_tokens", Service::batch_limit(model.base(), options).tokens},
       {"max_batch_requests",
        options.max_batch_requests ? JsonObject(*options.max_batch_requests) : JsonObject()},
       {"max_client_batch_size", options.max_client_batch_size},
       {"auto_truncate", options.auto_truncate},
       {"tokenization_workers", options.tokenization_workers},
       {"version", version()},
       {"sha", nullptr},
       {"docker_label", nullptr}});
}

}  // namespace mpnet::server::tei
