#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "io/file.h"
#include "text/added_tokens.h"
#include "text/normalizer.h"
#include "text/word_piece.h"

namespace mpnet {

struct UnigramSpec {
  std::vector<double> scores;  ///< By id.
  std::int32_t unknown_id = 0;
  std::string character_map;  ///< For CharacterMap.
  bool add_prefix_space = true;
};

/// What a model's tokenizer files say.
struct TokenizerSpec {
  std::vector<VocabularyEntry> vocabulary;
  std::vector<AddedToken> added_tokens;
  std::optional<UnigramSpec> unigram;  ///< Otherwise it is WordPiece.
  NormalizerOptions normalizer;        ///< Unigram takes only `lowercase`.
  std::string continuation_prefix = "##";
  std::size_t longest_word = 100;  ///< In characters. A longer word is unknown.
  bool split_symbols = false;      ///< Each symbol is a word, as in PaddleNLP.
  SpecialIds ids;
  bool trim_offsets = true;  ///< Overrides the added tokens' `lstrip` and `rstrip`.
  bool truncate_left = false;
  bool pad_left = false;
  std::optional<double> model_max_length;    ///< Often 1e30, for none.
  std::map<std::string, std::string> files;  ///< The contents of those that were read, by name.
};

/// Gives a file of the model by its name, or nothing if the model has no such file.
using FileFinder = FunctionRef<std::optional<std::filesystem::path>(const std::string& name)>;

/// Reads tokenizer.json, or else vocab.txt, and tokenizer_config.json, and combines them as
/// transformers does. Gives nothing if there is no vocabulary. The padding and truncation that
/// tokenizer.json may carry are left over from training, and are ignored.
std::optional<TokenizerSpec> read_tokenizer_spec(FileFinder find);

/// Writes the files that it was read from, making the folder if need be.
void write_tokenizer_files(const TokenizerSpec& spec, const std::filesystem::path& folder);

}  // namespace mpnet
