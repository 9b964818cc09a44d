#include <mpnet/mpnet.h>

#include <algorithm>
#include <cmath>

#include "io/logistic_head.h"
#include "io/pickled_weights.h"
#include "io/safetensors.h"
#include "readers.h"

namespace mpnet::fuzz {
namespace {

const Settings kSettings{.offline = true, .threads = 1};

void use_tensors(StoredTensors tensors) {
  const Weights weights("the input", std::move(tensors));
  for (const auto& entry : weights.stored())
    allow_refusal([&] { weights.tensor(entry.first, entry.second.shape); });
}

void require_sound(const Encoding& encoding, std::string_view text) {
  for (const Offsets& place : encoding.offsets)
    require(place.begin <= place.end && place.end <= text.size(), "offsets lie in the text");
  for (const Encoding& window : encoding.overflowing) require_sound(window, text);
}

void require_finite(const Matrix& results) {
  require(std::ranges::all_of(results.values(), [](float x) { return std::isfinite(x); }),
          "results are finite");
}

void run_usual_task(const std::string& model) {
  const std::string text = "the ferry <mask> at noon, 渡 é";
  switch (usual_task(model, kSettings)) {
    case Task::classify:
      return require_finite(TextClassifier(model, kSettings).classify({text, ""}));
    case Task::tag:
      return void(Tagger(model, kSettings).tag({text, ""}));
    case Task::answer:
      return void(QuestionAnswerer(model, kSettings).answer({"when"}, {text}));
    case Task::choose:
      return void(MultipleChooser(model, kSettings).choose({{"when", {text, ""}}}));
    case Task::mlm:
      return void(MaskFiller(model, kSettings).fill_mask({text}));
    default:
      const TextEmbedding embedding(model, kSettings);
      require_finite(embedding.query_embed({text, ""}));
      require_finite(embedding.embed_chunks({text}).vectors);
  }
}

}  // namespace

void read_weights(const Input& input) {
  const std::filesystem::path folder = input.as_folder();
  if (input.has("safetensors")) use_tensors(read_safetensors(folder / "safetensors"));
  if (input.has("torch")) use_tensors(read_torch_weights(folder / "torch"));
  if (input.has("paddle")) use_tensors(read_paddle_weights(folder / "paddle"));
  if (input.has("joblib")) LogisticHead::read(folder / "joblib");
}

void read_tokenizer(const Input& input) {
  const auto tokenizer = MPNetTokenizer::from_pretrained(input.as_folder().string(), kSettings);
  const std::string_view text = input["text"];
  const Encoding whole = tokenizer.encode(text, {.offsets = OffsetUnit::bytes, .word_ids = true});
  require_sound(whole, text);
  tokenizer.decode(whole.ids);
  for (const std::int32_t id : whole.ids) tokenizer.token_to_id(tokenizer.id_to_token(id));
  require_sound(
      tokenizer.encode_pair(
          text.substr(0, text.find(' ')), text,
          {.max_length = 24, .overflow = true, .stride = 2, .padding = Padding::max_length}),
      text);
}

void read_model(const Input& input) {
  const std::string model = input.as_folder();
  allow_refusal([&] { run_usual_task(model); });
  MPNetModel::from_pretrained(model, kSettings)({.input_ids = {{0, 3, 2}, {0, 2, 1}}});
}

}  // namespace mpnet::fuzz
