// A word a line with its tag in the last column, and blank lines between sentences.

#include <fmt/ranges.h>

#include "io/record_source.h"

namespace mpnet {
namespace {

constexpr std::size_t kUniversalColumns = 10;

// Where there are tabs, a word may hold spaces.
std::vector<std::string> columns_of(std::string_view line) {
  std::vector<std::string> columns;
  for (const std::string& cell : split_names(line, line.find('\t') == line.npos ? ' ' : '\t')) {
    if (!trimmed(cell).empty()) columns.emplace_back(trimmed(cell));
  }
  return columns;
}

// "# id = 7" is a comment, but "# O" is a word and its tag.
bool is_remark(std::string_view line) {
  return line.starts_with("-DOCSTART-") ||
         (line.starts_with("# ") && line.find(" = ") != line.npos);
}

class ConllSource final : public RecordSource {
 public:
  explicit ConllSource(TextStream& stream) : stream_(stream) { stream.choose_line_ending(false); }

  std::optional<std::size_t> advance() override {
    std::optional<std::size_t> start;
    words_.clear();
    tags_.clear();
    for (std::size_t number = stream_.line(), bytes = 0; const auto line = stream_.next_line();
         number = stream_.line()) {
      if (is_remark(*line)) continue;
      const std::vector<std::string> columns = columns_of(*line);
      if (columns.empty() && start) break;
      if (columns.empty()) continue;
      check(columns, number);
      start = start.value_or(number);
      if ((bytes += line->size()) > kLongestRecord)
        stream_.fail_at(*start, "this sentence has no end; put a blank line after each");
      words_.push_back(json_string(columns[numbered_ ? 1 : 0]));
      tags_.push_back(json_string(columns.back()));
    }
    return start;
  }

  const Record& record() override {
    record_ = parse_record(fmt::format(R"({{"tokens": [{}], "tags": [{}]}})",
                                       fmt::join(words_, ","), fmt::join(tags_, ",")));
    return *record_;
  }

 private:
  void check(const std::vector<std::string>& columns, std::size_t line) {
    if (columns.size() == 1)
      stream_.fail_at(line, "CoNLL has a word and its tag on each line, but here is only {:?}",
                      columns[0].substr(0, 40));
    if (width_ == 0) {
      width_ = columns.size();
      numbered_ = width_ > 2 && (columns[0] == "0" || columns[0] == "1");
    }
    if (numbered_ && width_ == kUniversalColumns)
      stream_.fail_at(line,
                      "this is CoNLL-U, whose last column is no tag; keep the word and its tag");
    if (numbered_ && columns[0].find_first_not_of("0123456789") != std::string::npos)
      stream_.fail_at(line, "the file starts with a word's number, but this line has none");
    if (columns.size() != width_)
      stream_.fail_at(line, "it has {} columns, but the first word's line has {}", columns.size(),
                      width_);
  }

  TextStream& stream_;
  std::size_t width_ = 0;
  bool numbered_ = false;           // The first column counts the words.
  std::vector<std::string> words_;  // In JSON, like the tags.
  std::vector<std::string> tags_;
  std::unique_ptr<Record> record_;
};

}  // namespace

std::unique_ptr<RecordSource> read_conll(TextStream& stream) {
  return std::make_unique<ConllSource>(stream);
}

}  // namespace mpnet
