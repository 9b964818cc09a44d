#include "text/tokenizer_spec.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "io/json.h"
#include "io/lines.h"

namespace mpnet {
namespace {

constexpr std::size_t kMostIds = 1 << 24;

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

class SpecReader {
 public:
  explicit SpecReader(Json config) : config_(std::move(config)) {
    spec_.normalizer = normalizer_from(config_, "tokenize_chinese_chars", "do_lower_case");
  }

  void read_tokenizer_json(const Json& file) {
    const Json model = file["model"];
    if (model["type"]) require_type(model, "WordPiece");
    require_type(file["normalizer"], "BertNormalizer");
    require_type(file["pre_tokenizer"], "BertPreTokenizer");

    for (const Json& entry : model["vocab"].items())
      spec_.vocabulary.push_back({entry.key(), id_of(entry)});
    // Ids follow frequency, so in this order the commonest tokens get the best places in a table.
    std::sort(spec_.vocabulary.begin(), spec_.vocabulary.end(),
              [](const auto& a, const auto& b) { return a.id < b.id; });
    unknown_token_ = model["unk_token"].value_or(unknown_token_);
    spec_.continuation_prefix =
        model["continuing_subword_prefix"].value_or(spec_.continuation_prefix);
    spec_.longest_word = model["max_input_chars_per_word"].value_or(spec_.longest_word);
    for (const Json& token : file["added_tokens"].items()) add_described(token, id_of(token["id"]));

    spec_.trim_offsets = file["post_processor"]["trim_offsets"].value_or(false);

    // transformers' generic classes take the file as it is. MPNet's own rebuilds the rest.
    const auto type = config_["tokenizer_class"].value_or<std::string>("");
    if (type != "PreTrainedTokenizerFast" && type != "TokenizersBackend") return;
    const Json normalizer = file["normalizer"];
    spec_.normalizer = normalizer_from(normalizer, "handle_chinese_chars", "lowercase");
    spec_.normalizer.clean_text = normalizer["clean_text"].value_or(true);
    read_wrapping(file["post_processor"]);
  }

  void read_vocab_txt(const std::filesystem::path& path, const Json& added, Json special_tokens) {
    File file(path, "rbe");
    for_each_line(file, [&](std::string_view line, std::size_t number) {
      spec_.vocabulary.push_back({std::string(line), static_cast<std::int32_t>(number - 1)});
    });
    for (const Json& id : added.items())
      add({.content = id.key(), .id = id_of(id), .normalized = true});
    special_tokens_ = std::move(special_tokens);
    from_vocab_txt_ = true;
  }

  TokenizerSpec finish() && {
    spec_.model_max_length = config_["model_max_length"].optional<double>();
    spec_.truncate_left = config_["truncation_side"].value_or<std::string>("right") == "left";
    if (config_["split_special_tokens"].value_or(false))
      config_["split_special_tokens"].reject("false");

    for (const Json& token : config_["added_tokens_decoder"].items()) {
      add_described(token, id_of(Json::parse(token.key(), token.where())));
    }
    add_special_tokens();
    return std::move(spec_);
  }

 private:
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
    spec_.first_id = require(wrapping_ ? wrapping_->first : role("cls_token", "<s>"));
    spec_.last_id = require(wrapping_ ? wrapping_->second : role("sep_token", "</s>"));
    spec_.unknown_id = require(role("unk_token", unknown_token_));
    add_special(role("bos_token", "<s>"));
    add_special(role("eos_token", "</s>"));
    add_special(role("pad_token", "<pad>"));
    // Nothing else shows that a vocab.txt is whole: MPNet's ends with this token.
    const std::string mask = role("mask_token", "<mask>");
    if (!add_special(mask, /*lstrip=*/true) && from_vocab_txt_) {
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
    if (const AddedToken* added = find_added(content)) return added->id;
    for (const VocabularyEntry& entry : spec_.vocabulary) {
      if (entry.token != content) continue;
      add({.content = content, .id = entry.id, .lstrip = lstrip});
      return entry.id;
    }
    return std::nullopt;
  }

  void add_described(const Json& token, std::int32_t id) {
    add({.content = content_of(token),
         .id = id,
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

std::optional<TokenizerSpec> read_tokenizer_spec(FileFinder find) {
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
  return std::move(reader).finish();
}

}  // namespace mpnet
