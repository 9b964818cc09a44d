#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "mpnet/tables.h"

namespace mpnet {

/// What is recorded beside a .npy file, since its shape says nothing of its model.
struct VectorNotes {
  static constexpr const char* kSuffix = ".json";
  static constexpr const char* kChunksSuffix = ".chunks.jsonl";

  /// Nothing if there are none. `vectors` has no links in it.
  static std::optional<VectorNotes> read(const std::filesystem::path& vectors);
  std::string text() const;

  /// A hash of a few stretches of the values, which tells if other vectors have taken their name.
  static std::string sample_hash(std::string_view values);

  std::map<std::string, std::string> settings{};  ///< From TextEmbedding::describe.
  bool chunks = false;
  std::size_t records = 0;
  std::string input_hash{};  ///< Empty if the texts were in no file.
  ReadOptions reading{};
  std::string vectors_hash{};
};

/// Calls `visit(name, one's option, the other's)` for each option that decides a file's rows.
template <class One, class Other, class Visit>
void for_each_read_option(One& one, Other& other, const Visit& visit) {
  visit("format", one.format, other.format);
  visit("column", one.column, other.column);
  visit("id_column", one.id_column, other.id_column);
  visit("encoding", one.encoding, other.encoding);
  visit("delimiter", one.delimiter, other.delimiter);
  visit("header_line", one.header_line, other.header_line);
  visit("quotes", one.quotes, other.quotes);
  visit("short_rows", one.short_rows, other.short_rows);
}

}  // namespace mpnet
