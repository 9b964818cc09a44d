#pragma once

#include <memory>
#include <span>

#include "io/text_stream.h"
#include "mpnet/tables.h"

namespace mpnet {

/// One format's records, in order.
class RecordSource {
 public:
  virtual ~RecordSource() = default;

  /// Moves on, and gives the line that the record starts on, or nothing at the end.
  virtual std::optional<std::size_t> advance() = 0;

  /// The errors of this and of the record give the cause alone.
  virtual const Record& record() = 0;

  virtual std::vector<std::string> remarks() const { return {}; }
};

// The stream must outlive these.
std::unique_ptr<RecordSource> read_plain_lines(TextStream& stream, bool stated);
/// An array, or else a value a line. Unless `by_lines`, those values may span lines.
std::unique_ptr<RecordSource> read_json_records(TextStream& stream, bool by_lines);
std::unique_ptr<RecordSource> read_delimited(TextStream& stream, const ReadOptions& options,
                                             std::span<const std::string> fields);

/// A sentence is a record with the lists `tokens` and `tags`.
std::unique_ptr<RecordSource> read_conll(TextStream& stream);

/// `for_each_record`, which also gives the file's name and the line, as a message would.
using PlacedVisit = FunctionRef<void(const Record&, const std::string& place)>;
void for_each_placed_record(const Table& table, PlacedVisit visit);

std::unique_ptr<Record> parse_record(std::string_view json);

/// For a list in one of a table's cells.
std::optional<std::vector<std::string>> names_in_json(std::string_view text);
std::string json_string(std::string_view text);

std::string_view trimmed(std::string_view text);
std::vector<std::string> split_names(std::string_view names, char separator = ',');

/// A record's field names.
class FieldNames {
 public:
  FieldNames() = default;
  explicit FieldNames(std::vector<std::string> names);

  std::size_t size() const { return names_.size(); }
  const std::string& operator[](std::size_t i) const { return names_[i]; }

  /// The exact name, or else the one that differs only in case and spaces. Throws InputError if
  /// there are several.
  std::optional<std::size_t> find(const std::string& field) const;
  /// Also throws if there is none.
  std::size_t require(const std::string& field) const;

 private:
  std::vector<std::string> names_;
  std::vector<std::string> folded_;
};

}  // namespace mpnet
