#include "mpnet/tables.h"

#include "base/names.h"
#include "io/documents.h"
#include "io/extension.h"
#include "io/record_source.h"

namespace mpnet {
namespace {

constexpr Names<TextFormat, 10> kFormats{{{"txt", TextFormat::txt},
                                          {"jsonl", TextFormat::jsonl},
                                          {"json", TextFormat::json},
                                          {"csv", TextFormat::csv},
                                          {"tsv", TextFormat::tsv},
                                          {"ndjson", TextFormat::jsonl},
                                          {"tab", TextFormat::tsv},
                                          {"conll", TextFormat::conll},
                                          {"iob", TextFormat::conll},
                                          {"bio", TextFormat::conll}}};

std::optional<TextFormat> format_by_extension(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension.empty()) return std::nullopt;
  for (const auto& [name, format] : kFormats) {
    if (extension.substr(1) == name) return format;
  }
  fail<InputError>(
      "{}: records are read from .txt, .jsonl, .json, .csv, .tsv or .conll; if this is one of "
      "them, say so with --input-format",
      path.string());
}

// Walks through a file's records, and puts their place before any error.
class RecordReader {
 public:
  RecordReader(const Table& table, std::function<void()> on_wait)
      : stream(table.path, table.options.encoding, std::move(on_wait)), source_(open(table)) {}

  bool advance() {
    const std::optional<std::size_t> start = source_->advance();
    line = start.value_or(line);
    return start.has_value();
  }

  template <class Visit>
  auto visit(const Visit& use) {
    try {
      return use(source_->record());
    } catch (const InputError& error) {
      stream.fail_at(line, "{}", error.what());
    }
  }

  std::vector<std::string> remarks() const { return source_->remarks(); }

  TextStream stream;
  std::size_t line = 0;

 private:
  std::unique_ptr<RecordSource> open(const Table& table) {
    ReadOptions options = table.options;
    const bool for_a_table = options.delimiter || options.header_line > 0 || options.quotes;
    const bool needs_fields =
        !table.takes_lines || options.column || options.id_column || for_a_table;
    if (!options.format) options.format = format_by_extension(table.path);
    // Spreadsheets give tab-separated files the extension .txt.
    if (!table.options.format && options.format.value_or(TextFormat::txt) == TextFormat::txt) {
      const char first = needs_fields ? stream.first_character() : '\0';
      options.format = !needs_fields                  ? TextFormat::txt
                       : first == '{' || first == '[' ? TextFormat::jsonl
                                                      : TextFormat::csv;
    }
    if (options.format == TextFormat::csv || options.format == TextFormat::tsv)
      return read_delimited(stream, options, table.fields);

    if (for_a_table || (options.format == TextFormat::txt && needs_fields)) {
      fail<InputError>("{} is read as {}, but this call needs {}; try --input-format",
                       stream.name(), to_string(options.format.value_or(TextFormat::txt)),
                       for_a_table ? "csv or tsv" : "records with fields");
    }
    if (options.format == TextFormat::conll) return read_conll(stream);
    if (options.format == TextFormat::txt)
      return read_plain_lines(stream, table.options.format.has_value());
    return read_json_records(stream, options.format == TextFormat::jsonl);
  }

  std::unique_ptr<RecordSource> source_;
};

std::string id_of(const Record& record, const ReadOptions& options) {
  if (options.id_column) {
    std::string id = record.json(*options.id_column);
    if (id != "null" && id != "\"\"") return id;
    fail<InputError>("its id, in field {:?}, is {}", *options.id_column,
                     id == "null" ? id : "empty");
  }
  for (const char* usual : {"id", "_id"}) {
    if (record.has(usual)) return record.json(usual);
  }
  return "";
}

}  // namespace

TextFormat parse_text_format(std::string_view name) {
  return value_named<InputError>(kFormats, name, "the input format");
}

std::string_view to_string(TextFormat format) { return name_of(kFormats, format); }

char parse_delimiter(std::string_view name) {
  if (name == "tab" || name == "\\t") return '\t';
  if (name.size() == 1 && name.find_first_of("\"\r\n") == std::string_view::npos) return name[0];
  fail<InputError>("the delimiter is {:?}, but must be one ASCII character, or tab", name);
}

void for_each_record(const std::filesystem::path& path, const ReadOptions& options,
                     const std::vector<std::string>& fields,
                     const std::function<void(const Record&)>& visit) {
  if (fields.empty()) fail<InputError>("reading records needs the name of at least one field");
  for (RecordReader reader({path, options, fields}, {}); reader.advance();) reader.visit(visit);
}

void for_each_placed_record(const Table& table, PlacedVisit visit) {
  for (RecordReader reader(table, {}); reader.advance();) {
    reader.visit([&](const Record& record) {
      visit(record, fmt::format("{}, line {}", reader.stream.name(), reader.line));
    });
  }
}

Table Table::of_texts(std::filesystem::path path, ReadOptions options) {
  const std::string column = options.column.value_or("text");
  return {std::move(path),
          std::move(options),
          {column},
          [column](const Record& record) {
            std::vector<std::string> texts;  // A list in braces would be copied.
            texts.push_back(record.text(column));
            return texts;
          },
          true};
}

Table Table::of_rows(std::vector<Row> rows) {
  return {.rows = std::make_shared<std::vector<Row>>(std::move(rows))};
}

struct RowReader::State {
  Table table;
  std::optional<RecordReader> file{};  // With neither of these, it reads the table's own rows.
  std::optional<Documents> documents{};
  std::size_t next_row = 0;
};

RowReader::RowReader(Table table, std::function<void()> on_wait)
    : state_(new State{std::move(table)}) {
  if (state_->table.rows) return;
  if (Documents::fit(state_->table)) {
    state_->documents.emplace(state_->table);
  } else {
    state_->file.emplace(state_->table, std::move(on_wait));
  }
}

RowReader::RowReader(RowReader&&) noexcept = default;
RowReader::~RowReader() = default;

bool RowReader::skip() { return state_->file ? state_->file->advance() : next().has_value(); }

std::optional<Row> RowReader::next() {
  auto& [table, file, documents, next_row] = *state_;
  if (documents) return documents->next();
  if (!file)
    return next_row < table.rows->size() ? (*table.rows)[next_row++] : std::optional<Row>();
  if (!file->advance()) return std::nullopt;
  return file->visit([&table = table, line = file->line](const Record& record) {
    return Row{table.texts_of(record), id_of(record, table.options), line};
  });
}

bool RowReader::ready() const { return !state_->file || state_->file->stream.ready(); }

std::vector<std::string> RowReader::remarks() const {
  if (state_->documents) return state_->documents->remarks();
  return state_->file ? state_->file->remarks() : std::vector<std::string>();
}

std::string RowReader::name() const {
  return state_->file ? state_->file->stream.name() : state_->table.path.string();
}

std::string RowReader::hash() const {
  if (state_->documents) return state_->documents->hash();
  return state_->file ? state_->file->stream.hash() : "";
}

std::vector<Row> read_rows(const Table& table) {
  std::vector<Row> rows;
  for (RowReader reader(table); std::optional<Row> row = reader.next();)
    rows.push_back(std::move(*row));
  return rows;
}

std::vector<std::string> read_texts(const std::filesystem::path& path, const ReadOptions& options) {
  std::vector<std::string> texts;
  for (RowReader reader(Table::of_texts(path, options)); std::optional<Row> row = reader.next();)
    texts.push_back(std::move(row->texts[0]));
  return texts;
}

}  // namespace mpnet
