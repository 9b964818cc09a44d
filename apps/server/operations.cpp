#include "operations.h"

#include <fmt/format.h>

#include "results/results.h"

namespace mpnet::server {
namespace {

using Inputs = std::span<const Input>;

// Bounds on memory, in bytes.
constexpr std::size_t kPerNumber = 20;         // A float, and its digits.
constexpr std::size_t kPerObject = 200;        // A label, an entity or a candidate as JSON, twice.
constexpr std::size_t kPerByteOfWindows = 32;  // The ids and places of a text that is read whole.

template <class T>
std::string key_of(const std::optional<T>& option) {
  return option ? fmt::format("={}", *option) : "";
}

std::string key_of(const EmbedOptions& options) {
  return fmt::format("{} {} {} {}", key_of(options.normalize), key_of(options.truncate_left),
                     options.add_special_tokens, key_of(options.prompt_name));
}

template <class Options>
Options with(Options options, const ProgressCallback& on_progress) {
  options.on_progress = on_progress;
  return options;
}

std::vector<std::string_view> texts_at(Inputs inputs, std::size_t place) {
  std::vector<std::string_view> texts;
  for (const Input& input : inputs) {
    if (place < input.size()) texts.push_back(input[place]);
  }
  return texts;
}

Output row_of(const Matrix& matrix, std::size_t row) {
  Output output{Matrix(1, matrix.columns())};
  std::ranges::copy(matrix.row(row), output.values.values().begin());
  return output;
}

template <class Result>
std::vector<Output> each_as(JsonObject (*to_json)(const Result&),
                            const std::vector<Result>& results) {
  std::vector<Output> outputs(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) outputs[i].json = json_text(to_json(results[i]));
  return outputs;
}

ChoiceQuestion question_of(const Input& input) {
  return {std::string(input[0]), {input.begin() + 1, input.end()}};
}

}  // namespace

Operation embedding(const TextEmbedding& model, const EmbedOptions& options,
                    std::optional<std::size_t> dimensions) {
  EmbeddingConfig config = model.config();
  if (dimensions) config.truncate_dim = dimensions;
  return {
      .key = fmt::format("embed {} {}", key_of(dimensions), key_of(options)),
      .measure = [&model, options](const Input& input) { return model.measure(input[0], options); },
      .run =
          [cut = model.with(std::move(config)), options](Inputs inputs,
                                                         const ProgressCallback& on_progress) {
            const Matrix vectors = cut.embed(texts_at(inputs, 0), with(options, on_progress));
            std::vector<Output> outputs(inputs.size());
            for (std::size_t i = 0; i < inputs.size(); ++i) outputs[i] = row_of(vectors, i);
            return outputs;
          },
      .bytes_per_byte = model.overflow() == Overflow::mean ? kPerByteOfWindows : 1,
      .bytes_per_scored = kPerNumber * model.dimension()};
}

Operation token_embedding(const TextEmbedding& model, const EmbedOptions& options) {
  return {
      .key = "embed_all " + key_of(options),
      .measure = [&model, options](const Input& input) { return model.measure(input[0], options); },
      .run =
          [&model, options](Inputs inputs, const ProgressCallback& on_progress) {
            std::vector<Output> outputs;
            for (Matrix& tokens :
                 model.embed_tokens(texts_at(inputs, 0), with(options, on_progress)))
              outputs.push_back({std::move(tokens)});
            return outputs;
          },
      .bytes_per_token = kPerNumber * model.hidden_size()};
}

Operation classifying(const TextClassifier& model, const ClassifyOptions& options) {
  return {.key = fmt::format("classify {} {}", options.raw_scores, key_of(options.truncate_left)),
          .measure =
              [&model, options](const Input& input) {
                return model.measure(
                    input[0], input.size() == 2 ? std::optional(input[1]) : std::nullopt, options);
              },
          .run =
              [&model, options](Inputs inputs, const ProgressCallback& on_progress) {
                std::vector<std::string_view> lone;
                std::vector<std::string_view> paired;
                for (const Input& input : inputs)
                  (input.size() == 2 ? paired : lone).push_back(input[0]);
                const ClassifyOptions own = with(options, on_progress);
                const Matrix of_lone = model.classify(lone, own);
                const Matrix of_pairs =
                    paired.empty() ? Matrix()
                                   : model.classify_pairs(paired, texts_at(inputs, 1), own);
                std::vector<Output> outputs(inputs.size());
                for (std::size_t i = 0, pairs = 0; i < inputs.size(); ++i)
                  outputs[i] = inputs[i].size() == 2 ? row_of(of_pairs, pairs++)
                                                     : row_of(of_lone, i - pairs);
                return outputs;
              },
          .bytes_per_scored = kPerObject * model.labels().size()};
}

Operation tagging(const Tagger& model, const TagOptions& options) {
  return {
      .key = "tag " + key_of(options.stride),
      .measure = [&model, options](const Input& input) { return model.measure(input[0], options); },
      .run =
          [&model, options](Inputs inputs, const ProgressCallback& on_progress) {
            return each_as(entities_json,
                           model.tag(texts_at(inputs, 0), with(options, on_progress)));
          },
      .bytes_per_byte = kPerByteOfWindows,
      .bytes_per_scored = kPerObject};
}

Operation answering(const QuestionAnswerer& model, const AnswerOptions& options) {
  return {.key = fmt::format("answer {} {} {} {}", options.top_k, options.allow_no_answer,
                             options.max_answer_length, key_of(options.stride)),
          .measure =
              [&model, options](const Input& input) {
                InputSize size = model.measure(input[0], input[1], options);
                size.scored = options.top_k;
                return size;
              },
          .run =
              [&model, options](Inputs inputs, const ProgressCallback& on_progress) {
                return each_as(answers_json, model.answer(texts_at(inputs, 0), texts_at(inputs, 1),
                                                          with(options, on_progress)));
              },
          // An answer of few tokens can still span the whole context, and is copied on its way out.
          .bytes_per_byte = kPerByteOfWindows + 4 * (options.top_k + 1),
          .bytes_per_scored = kPerObject};
}

Operation choosing(const MultipleChooser& model) {
  return {.key = "choose",
          .measure = [&model](const Input& input) { return model.measure(question_of(input)); },
          .run =
              [&model](Inputs inputs, const ProgressCallback& on_progress) {
                std::vector<ChoiceQuestion> questions;
                std::ranges::transform(inputs, std::back_inserter(questions), question_of);
                std::vector<Output> outputs;
                for (const std::vector<float>& scores : model.choose(questions, on_progress))
                  outputs.push_back(
                      {.json = json_text(choice_json(scores, questions[outputs.size()].choices))});
                return outputs;
              },
          .bytes_per_scored = kPerNumber};
}

Operation mask_filling(const MaskFiller& model, const FillOptions& options) {
  return {.key = fmt::format("fill {}", options.top_k),
          .measure = [&model](const Input& input) { return model.measure(input[0]); },
          .run =
              [&model, options](Inputs inputs, const ProgressCallback& on_progress) {
                return each_as(masks_json,
                               model.fill_mask(texts_at(inputs, 0), with(options, on_progress)));
              },
          .bytes_per_byte = kPerByteOfWindows,
          .bytes_per_scored = kPerObject * options.top_k};
}

}  // namespace mpnet::server
