#pragma once

// Reading records from text lines, JSON Lines, a JSON array, CSV, TSV or CoNLL, in a file or a
// pipe. A path of "-" is standard input. Errors are InputErrors that name the line.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpnet {

enum class TextFormat { txt, jsonl, json, csv, tsv, conll };

TextFormat parse_text_format(std::string_view name);
std::string_view to_string(TextFormat format);

/// One ASCII character, or "tab".
char parse_delimiter(std::string_view name);

inline constexpr std::size_t kLongestRecord = 64 << 20;  ///< In bytes.

/// What is left unset is found from the file, or else is an error that says what to set.
struct ReadOptions {
  std::optional<TextFormat> format{};
  /// The field with the text, by default "text". Several, with commas, are joined by spaces.
  std::optional<std::string> column{};
  std::optional<std::string> id_column{};  ///< By default "id" or "_id", if a record has either.
  std::optional<std::string> encoding{};   ///< iconv's name, for a file with no byte-order mark.

  // For CSV and TSV.
  std::optional<char> delimiter{};
  std::optional<std::size_t> header_line{};  ///< From 1. With 0 the columns are named 1, 2, …
  std::optional<bool> quotes{};              ///< Whether quotation marks enclose fields.
  std::optional<bool> short_rows{};          ///< Whether rows may leave out their last fields.
  std::optional<char> decimal{};             ///< ',' or '.'
};

/// A record of a file, valid while it is visited. A field's name matches whatever its case and the
/// spaces around it. Each getter throws InputError if the field is missing or of another kind.
class Record {
 public:
  virtual ~Record() = default;

  virtual bool has(const std::string& field) const = 0;
  virtual bool is_list(const std::string& field) const = 0;

  /// One field, or else several with commas between them, whose texts are joined by spaces.
  std::string text(const std::string& fields) const;
  virtual double number(const std::string& field) const = 0;

  /// A string, or a number written out: an id or a label.
  virtual std::string name(const std::string& field) const = 0;

  /// A list of those, which in a table is written in JSON. Like SQuAD's answers, the items or the
  /// whole may be under the key "text".
  virtual std::vector<std::string> names(const std::string& field) const = 0;

  /// The value as JSON. A table's are all strings.
  virtual std::string json(const std::string& field) const = 0;

  /// A table's names and values, in the order of its columns. JSON records give none.
  virtual std::vector<std::pair<std::string, std::string>> cells() const { return {}; }

 private:
  virtual std::string one_text(const std::string& field) const = 0;
};

/// Visits each record. A table's header is the row that has one of `fields`. An InputError from
/// `visit` gets the file's name and the line's number before it.
void for_each_record(const std::filesystem::path& path, const ReadOptions& options,
                     const std::vector<std::string>& fields,
                     const std::function<void(const Record&)>& visit);

/// What a task takes from a record.
struct Row {
  std::vector<std::string> texts;
  std::string id{};      ///< As JSON, or empty if it has none.
  std::size_t line = 0;  ///< Where it starts. 0 if it is not a line of a file.
};

/// Where rows come from.
struct Table {
  /// One text a record. Plain lines will do, and so will a folder, whose files are the records.
  static Table of_texts(std::filesystem::path path, ReadOptions options = {});
  static Table of_rows(std::vector<Row> rows);

  std::filesystem::path path{};
  ReadOptions options{};
  std::vector<std::string> fields{};  ///< As for `for_each_record`.
  std::function<std::vector<std::string>(const Record&)> texts_of{};
  bool takes_lines = false;

  std::shared_ptr<const std::vector<Row>> rows{};  ///< If set, in place of a file.
};

/// Streams a table's rows, in memory that does not grow with it.
class RowReader {
 public:
  /// `on_wait` is called now and then while a pipe is silent, and may throw.
  explicit RowReader(Table table, std::function<void()> on_wait = {});
  RowReader(RowReader&&) noexcept;
  ~RowReader();

  std::optional<Row> next();
  /// Passes over a row without parsing it, and says whether there was one.
  bool skip();

  /// False if `next` would have to wait for a pipe.
  bool ready() const;
  std::string name() const;
  /// What it has passed over so far, in sentences for the user.
  std::vector<std::string> remarks() const;
  /// Of the file's bytes. It is whole once the last row has been passed.
  std::string hash() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::vector<Row> read_rows(const Table& table);

/// Text k belongs to record k.
std::vector<std::string> read_texts(const std::filesystem::path& path,
                                    const ReadOptions& options = {});

/// Reads a file as one text, with its line endings but without a byte-order mark.
std::string read_whole_text(const std::filesystem::path& path,
                            const std::optional<std::string>& encoding = {});

}  // namespace mpnet
