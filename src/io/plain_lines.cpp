#include <algorithm>

#include "io/cell_record.h"

namespace mpnet {
namespace {

// A blank line keeps its row, unless only blank lines follow it.
class LineSource final : public RecordSource {
 public:
  LineSource(TextStream& stream, bool stated) : stream_(stream), stated_(stated) {
    stream.choose_line_ending(true);
  }

  std::optional<std::size_t> advance() override {
    while (line_ == text_line_) {
      const std::size_t number = stream_.line();
      const std::optional<std::string_view> next = stream_.next_line();
      if (!next) return std::nullopt;
      text_ = *next;
      if (trimmed(text_).empty()) continue;
      text_line_ = number;
      if (line_ == 0 && !stated_) refuse_records();
    }
    return ++line_;
  }

  const Record& record() override {
    record_.values = {std::string(line_ == text_line_ ? text_ : "")};
    return record_;
  }

 private:
  void refuse_records() const {
    const auto refuse = [&](std::string_view what, std::string_view format) {
      stream_.fail_at(text_line_,
                      "this is {}; give --input-format {}, or txt to take each line as it is", what,
                      format);
    };
    std::string start(text_.substr(0, 64));
    std::erase_if(start, [](char c) { return c == ' ' || c == '\t'; });
    if (start == "{" || start == "{}" || start.starts_with("{\""))
      refuse("a JSON object", start == "{" ? "json" : "jsonl");
    if (start == "[" || start.starts_with("[{") || start.starts_with("[\""))
      refuse("a JSON array", "json");
    for (const char delimiter : {',', ';', '\t', '|'}) {
      const std::vector<std::string> names = split_names(text_.substr(0, 4096), delimiter);
      const auto is_text = [](std::string name) {
        std::erase(name, '"');
        return FieldNames({name}).find("text").has_value();
      };
      if (names.size() > 1 && std::ranges::any_of(names, is_text))
        refuse("a table's header", delimiter == '\t' ? "tsv" : "csv");
    }
  }

  TextStream& stream_;
  bool stated_;
  std::size_t line_ = 0;
  std::size_t text_line_ = 0;  // The next one that is not blank.
  std::string_view text_;
  CellRecord record_{FieldNames({"text"})};
};

}  // namespace

std::unique_ptr<RecordSource> read_plain_lines(TextStream& stream, bool stated) {
  return std::make_unique<LineSource>(stream, stated);
}

}  // namespace mpnet
