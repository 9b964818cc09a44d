#include "text/tokenizer_spec.h"

#include <algorithm>
#include <map>

#include "base/base64.h"
#include "base/fail.h"
#include "io/json.h"
#include "io/text_stream.h"

namespace mpnet {
namespace {

constexpr std::size_t kMostIds = (1 << 24) - 1;

std::int32_t id_of(const Json& id) {
  if (id.as<std::size_t>() >= kMostIds) id.reject(fmt::format("below {}", kMostIds));
  return static_cast<std::int32_t>(id.as<std::size_t>());
}

void require_type(const Json& component, std::string_view expected) {
  const auto type = component["type"].value_or<std::string>("none");
  if (type != expected) {
    fail<ModelError>("{} is {}, but only {} is supported", component.where(), type, expected);
  }
}

// A token is written as a string or as an object.
std::string content_of(const Json& token) {
  return (token.is_string() ? token : token["content"]).as<std::string>();
}

NormalizerOptions normalizer_from(const Json& settings, const char* ideographs_key,
                                  const char* lowercase_key) {
  const bool lowercase = settings[lowercase_key].value_or(true);
  return {.space_ideographs = settings[ideographs_key].value_or(true),
          .strip_accents = settings["strip_accents"].value_or(lowercase),
          .lowercase = lowercase};
}

std::string character_map_in(const Json& normalizer) {
  std::vector<Json> steps = normalizer["normalizers"].items();
  steps.push_back(normalizer);
  for (const Json& step : steps) {
    const Json map = step["precompiled_charsmap"];
    if (!map) continue;
    if (auto bytes = decode_base64(map.as<std::string>())) return std::move(*bytes);
    fail<ModelError>("{} is not Base64", map.where());
  }
  return {};
}

class SpecReader {
 public:
  explicit SpecReader(Json config) : config_(std::move(config)) {
    spec_.normalizer = normalizer_from(config_, "tokenize_chinese_chars", "do_lower_case");
  }

  void read_tokenizer_json(const Json& file) {
    const Json model = file["model"];
    const bool unigram =
        model["type"].value_or<std::string>(model.has("unk_id") ? "Unigram" : "") == "Unigram";
    unigram ? read_unigram(file) : read_word_piece(file);
    for (const Json& token : file["added_tokens"].items()) add_described(token, id_of(token["id"]));

    spec_.trim_offsets = file["post_processor"]["trim_offsets"].value_or(false);

    if (is_generic()) read_wrapping(file["post_processor"]);
  }

  void read_vocab_txt(const std::filesystem::path& path, const Json& added, Json special_tokens) {
    TextStream file(path);
    file.choose_line_ending(true);
    for (std::int32_t id = 0; const auto line = file.next_line(); ++id)
      spec_.vocabulary.push_back({std::string(*line), id});
    for (const Json& id : added.items())
      add({.content = id.key(), .id = id_of(id), .normalized = true});
    special_tokens_ = std::move(special_tokens);
    from_vocab_txt_ = true;
  }

  TokenizerSpec finish() && {
    spec_.model_max_length = config_["model_max_length"].optional<double>();
    spec_.truncate_left = config_["truncation_side"].value_or<std::string>("right") == "left";
    spec_.pad_left = config_["padding_side"].value_or<std::string>("right") == "left";
    if (config_["split_special_tokens"].value_or(false))
      config_["split_special_tokens"].reject("false");

    for (const Json& token : config_["added_tokens_decoder"].items()) {
      add_described(token, id_of(Json::parse(token.key(), token.where())));
    }
    add_special_tokens();
    return std::move(spec_);
  }

 private:
  // transformers' generic classes take tokenizer.json as it is. The others take its vocabulary, and
  // rebuild the rest.
  bool is_generic() const {
    const auto type = config_["tokenizer_class"].value_or<std::string>("");
    return type == "PreTrainedTokenizerFast" || type == "TokenizersBackend";
  }

  void read_word_piece(const Json& file) {
    const Json model = file["model"];
    const Json normalizer = file["normalizer"];
    if (model["type"]) require_type(model, "WordPiece");
    require_type(normalizer, "BertNormalizer");
    require_type(file["pre_tokenizer"], "BertPreTokenizer");

    for (const Json& entry : model["vocab"].items())
      spec_.vocabulary.push_back({entry.key(), id_of(entry)});
    // Ids follow frequency, so in this order the commonest tokens get the best places in a table.
    std::ranges::sort(spec_.vocabulary, {}, &VocabularyEntry::id);
    unknown_token_ = model["unk_token"].value_or(unknown_token_);
    spec_.continuation_prefix =
        model["continuing_subword_prefix"].value_or(spec_.continuation_prefix);
    spec_.longest_word = model["max_input_chars_per_word"].value_or(spec_.longest_word);
    if (!is_generic()) return;
    spec_.normalizer = normalizer_from(normalizer, "handle_chinese_chars", "lowercase");
    spec_.normalizer.clean_text = normalizer["clean_text"].value_or(true);
  }

  void read_unigram(const Json& file) {
    const Json model = file["model"];
    UnigramSpec& unigram = spec_.unigram.emplace();
    const std::vector<Json> entries = model["vocab"].items();
    if (entries.size() >= kMostIds) model["vocab"].reject(fmt::format("shorter than {}", kMostIds));
    for (const Json& entry : entries) {
      const std::vector<Json> fields = entry.items();
      if (fields.size() != 2) entry.reject("a piece and its score");
      spec_.vocabulary.push_back(
          {fields[0].as<std::string>(), static_cast<std::int32_t>(unigram.scores.size())});
      unigram.scores.push_back(fields[1].as<double>());
    }
    if (model["unk_id"].as<std::size_t>() >= entries.size())
      model["unk_id"].reject("one of the vocabulary's ids");
    unigram.unknown_id = id_of(model["unk_id"]);
    unknown_token_ = spec_.vocabulary[unigram.unknown_id].token;
    unigram.character_map = character_map_in(file["normalizer"]);
    unigram.add_prefix_space = config_["add_prefix_space"].value_or(true);
    spec_.normalizer.lowercase = false;
    if (!is_generic()) return;

    if (model["byte_fallback"].value_or(false)) model["byte_fallback"].reject("false");
    if (file["normalizer"]) require_type(file["normalizer"], "Precompiled");
    const std::vector<Json> steps = file["pre_tokenizer"]["pretokenizers"].items();
    if (steps.size() != 2) file["pre_tokenizer"].reject("WhitespaceSplit and then Metaspace");
    require_type(steps[0], "WhitespaceSplit");
    require_type(steps[1], "Metaspace");
    const auto scheme = steps[1]["prepend_scheme"].value_or<std::string>("always");
    if (scheme == "first") steps[1]["prepend_scheme"].reject("always or never");
    unigram.add_prefix_space = steps[1]["add_prefix_space"].value_or(scheme == "always");
  }

  Json special(std::string_view key) const {
    return config_[key] ? config_[key] : special_tokens_[key];
  }

  std::string role(std::string_view key, const std::string& fallback) const {
    return special(key) ? content_of(special(key)) : fallback;
  }

  void read_wrapping(const Json& processor) {
    const std::vector<Json> single = processor["single"].items();
    if (single.size() == 3 && single[1]["Sequence"]) {
      wrapping_ = {single[0]["SpecialToken"]["id"].as<std::string>(),
                   single[2]["SpecialToken"]["id"].as<std::string>()};
    } else if (!processor["cls"].items().empty() && !processor["sep"].items().empty()) {
      wrapping_ = {content_of(processor["cls"].items()[0]),
                   content_of(processor["sep"].items()[0])};
    } else {
      processor.reject("one that puts a single token on each side of a text");
    }
  }

  void add_special_tokens() {
    const auto require = [&](const std::string& content) {
      const auto id = add_special(content);
      if (!id) fail<ModelError>("the tokenizer's vocabulary lacks its special token {}", content);
      return *id;
    };
    spec_.ids.bos = require(wrapping_ ? wrapping_->first : role("cls_token", "<s>"));
    spec_.ids.eos = require(wrapping_ ? wrapping_->second : role("sep_token", "</s>"));
    spec_.ids.unknown = require(role("unk_token", unknown_token_));
    add_special(role("bos_token", "<s>"));
    add_special(role("eos_token", "</s>"));
    spec_.ids.pad = add_special(role("pad_token", "<pad>"));
    // Nothing else shows that a vocab.txt is whole: MPNet's ends with this token.
    const std::string mask = role("mask_token", "<mask>");
    spec_.ids.mask = add_special(mask, /*lstrip=*/true);
    if (!spec_.ids.mask && from_vocab_txt_) {
      fail<ModelError>("vocab.txt is cut off or is not MPNet's: it lacks {}", mask);
    }
    for (const char* key : {"additional_special_tokens", "extra_special_tokens"}) {
      for (const Json& token : special(key).items()) {
        // added_tokens.json cannot say that a token is special, and so not normalised.
        AddedToken* listed = find_added(content_of(token));
        if (listed != nullptr && from_vocab_txt_) listed->normalized = false;
        add_special(content_of(token));
      }
    }
  }

  std::optional<std::int32_t> add_special(const std::string& content, bool lstrip = false) {
    if (AddedToken* added = find_added(content)) {
      added->special = true;
      return added->id;
    }
    for (const VocabularyEntry& entry : spec_.vocabulary) {
      if (entry.token != content) continue;
      add({.content = content, .id = entry.id, .special = true, .lstrip = lstrip});
      return entry.id;
    }
    return std::nullopt;
  }

  void add_described(const Json& token, std::int32_t id) {
    add({.content = content_of(token),
         .id = id,
         .special = token["special"].value_or(false),
         .normalized = token["normalized"].value_or(!token["special"].value_or(false)),
         .single_word = token["single_word"].value_or(false),
         .lstrip = token["lstrip"].value_or(false),
         .rstrip = token["rstrip"].value_or(false)});
  }

  void add(AddedToken token) {
    const auto [index, fresh] = added_index_.emplace(token.content, spec_.added_tokens.size());
    if (fresh) spec_.added_tokens.emplace_back();
    spec_.added_tokens[index->second] = std::move(token);
  }

  AddedToken* find_added(const std::string& content) {
    const auto index = added_index_.find(content);
    return index == added_index_.end() ? nullptr : &spec_.added_tokens[index->second];
  }

  Json config_;
  Json special_tokens_;
  TokenizerSpec spec_;
  std::string unknown_token_ = "[UNK]";
  std::optional<std::pair<std::string, std::string>> wrapping_;
  bool from_vocab_txt_ = false;
  std::map<std::string, std::size_t> added_index_;
};

}  // namespace

std::optional<TokenizerSpec> read_tokenizer_spec(FileFinder find_file) {
  decltype(TokenizerSpec::files) files;
  const auto find = [&](const std::string& name) {
    auto path = find_file(name);
    if (path) files[name] = MappedFile(*path).text();
    return path;
  };
  const auto tokenizer_json = find("tokenizer.json");
  const auto vocab_txt = tokenizer_json ? std::nullopt : find("vocab.txt");
  if (!tokenizer_json && !vocab_txt) return std::nullopt;

  SpecReader reader(Json::read_if_any(find("tokenizer_config.json")));
  if (tokenizer_json) {
    reader.read_tokenizer_json(Json::read(*tokenizer_json));
  } else {
    reader.read_vocab_txt(*vocab_txt, Json::read_if_any(find("added_tokens.json")),
                          Json::read_if_any(find("special_tokens_map.json")));
  }
  TokenizerSpec spec = std::move(reader).finish();
  spec.files = std::move(files);
  return spec;
}

void write_tokenizer_files(const TokenizerSpec& spec, const std::filesystem::path& folder) {
  const auto& files = spec.files;
  std::error_code absent;
  if (!files.contains("tokenizer.json") &&
      std::filesystem::exists(folder / "tokenizer.json", absent)) {
    fail<FileError>(
        "{} has a tokenizer.json, which would be read in place of this tokenizer's vocab.txt",
        folder.string());
  }
  make_folder(folder);
  for (const auto& entry : files) {
    replace_file(
        folder / entry.first, [&](File& file) { file.write(entry.second); }, Links::replace);
  }
}

}  // namespace mpnet
