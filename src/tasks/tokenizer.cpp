#include "base/fail.h"
#include "runtime/engine.h"
#include "runtime/loading.h"
#include "text/encoding.h"

namespace mpnet {
namespace {

Encoding padded(const Tokenizer& tokenizer, Encoding encoding, const TokenizeOptions& options) {
  pad(tokenizer.spec(), {&encoding, 1}, options);
  return encoding;
}

// Task k is [cuts[k], cuts[k + 1]), and takes long enough to pay for starting a thread.
std::vector<std::size_t> cut_into_tasks(std::span<const TokenizerInput> inputs) {
  constexpr std::size_t kTaskBytes = 1 << 16;
  constexpr std::size_t kWordBytes = 8;
  const auto bytes_of = [](const TokenizerInput::Text& text) {
    const auto* split = std::get_if<Words>(&text);
    return split != nullptr ? kWordBytes * split->words.size() : std::get<0>(text).size();
  };
  std::vector<std::size_t> cuts{0};
  for (std::size_t i = 0, bytes = 0; i < inputs.size(); ++i) {
    bytes += kWordBytes + bytes_of(inputs[i].first) + bytes_of(inputs[i].second.value_or(""));
    if (bytes < kTaskBytes && i + 1 < inputs.size()) continue;
    cuts.push_back(i + 1);
    bytes = 0;
  }
  return cuts;
}

}  // namespace

MPNetTokenizer::MPNetTokenizer(std::shared_ptr<const Tokenizer> tokenizer, Settings settings)
    : tokenizer_(std::move(tokenizer)), settings_(std::move(settings)) {}

MPNetTokenizer MPNetTokenizer::from_pretrained(std::string_view model, const Settings& settings) {
  const std::unique_ptr<ModelFiles> files = open_model(model, settings);
  return {std::make_shared<Tokenizer>(load_tokenizer_spec(*files, find_encoder_folder(*files))),
          settings};
}

void MPNetTokenizer::save_pretrained(const std::filesystem::path& folder) const {
  write_tokenizer_files(tokenizer_->spec(), folder);
}

Encoding MPNetTokenizer::encode(const TokenizerInput::Text& text,
                                const TokenizeOptions& options) const {
  return padded(*tokenizer_, mpnet::encode(*tokenizer_, {text}, options), options);
}

Encoding MPNetTokenizer::encode_pair(const TokenizerInput::Text& first,
                                     const TokenizerInput::Text& second,
                                     const TokenizeOptions& options) const {
  return padded(*tokenizer_, mpnet::encode(*tokenizer_, {first, second}, options), options);
}

std::vector<Encoding> MPNetTokenizer::encode_inputs(std::span<const TokenizerInput> inputs,
                                                    const TokenizeOptions& options) const {
  std::vector<Encoding> encodings(inputs.size());
  const std::vector<std::size_t> cuts = cut_into_tasks(inputs);
  make_pool(settings_, cuts.size() - 1)->for_each_task(cuts.size() - 1, [&](std::size_t task) {
    for (std::size_t i = cuts[task]; i < cuts[task + 1]; ++i) {
      encodings[i] =
          naming_input("text", i, [&] { return mpnet::encode(*tokenizer_, inputs[i], options); });
    }
  });
  pad(tokenizer_->spec(), encodings, options);
  return encodings;
}

std::vector<Encoding> MPNetTokenizer::encode_batch(const Texts& texts,
                                                   const TokenizeOptions& options) const {
  std::vector<TokenizerInput> inputs(texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) inputs[i] = {texts[i]};
  return encode_inputs(inputs, options);
}

std::vector<Encoding> MPNetTokenizer::encode_batch(const Texts& first, const Texts& second,
                                                   const TokenizeOptions& options) const {
  require_pairs(first.size(), second.size());
  std::vector<TokenizerInput> inputs(first.size());
  for (std::size_t i = 0; i < first.size(); ++i) inputs[i] = {first[i], second[i]};
  return encode_inputs(inputs, options);
}

Encoding MPNetTokenizer::wrap(std::span<const std::int32_t> first,
                              std::optional<std::span<const std::int32_t>> second,
                              const TokenizeOptions& options) const {
  const auto pieces_of = [](std::span<const std::int32_t> ids) {
    return Pieces{.ids = {ids.begin(), ids.end()}};
  };
  const Pieces other = pieces_of(second.value_or(first.first(0)));
  TokenizeOptions ids_only = options;
  ids_only.offsets = OffsetUnit::none;
  ids_only.word_ids = false;
  return padded(
      *tokenizer_,
      cut_and_wrap(tokenizer_->spec(), pieces_of(first), second ? &other : nullptr, ids_only),
      ids_only);
}

std::vector<std::string_view> MPNetTokenizer::tokenize(std::string_view text) const {
  const Pieces pieces = tokenizer_->split(text, OffsetUnit::none, false);
  std::vector<std::string_view> tokens(pieces.size());
  for (std::size_t i = 0; i < tokens.size(); ++i) tokens[i] = tokenizer_->token(pieces.ids[i]);
  return tokens;
}

std::string MPNetTokenizer::decode(std::span<const std::int32_t> ids,
                                   bool skip_special_tokens) const {
  return tokenizer_->decode(ids, skip_special_tokens);
}

std::optional<std::size_t> MPNetTokenizer::model_max_length() const {
  constexpr double kNoLimit = 1e9;  // transformers writes 1e30 for none.
  const double length = tokenizer_->spec().model_max_length.value_or(kNoLimit);
  return length >= 0 && length < kNoLimit ? std::optional(static_cast<std::size_t>(length))
                                          : std::nullopt;
}

bool MPNetTokenizer::pads_left() const { return tokenizer_->spec().pad_left; }

std::string_view MPNetTokenizer::id_to_token(std::int32_t id) const {
  return tokenizer_->token(id);
}
std::int32_t MPNetTokenizer::token_to_id(std::string_view token) const {
  return tokenizer_->id_of(token);
}
bool MPNetTokenizer::is_special(std::int32_t id) const { return tokenizer_->is_special(id); }
const SpecialIds& MPNetTokenizer::special_ids() const { return tokenizer_->spec().ids; }
std::size_t MPNetTokenizer::vocab_size() const { return tokenizer_->id_count(); }

}  // namespace mpnet
