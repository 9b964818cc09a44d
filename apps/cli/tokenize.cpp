#include <fmt/format.h>

#include <iterator>
#include <sstream>

#include "job.h"
#include "texts.h"

namespace mpnet::cli {
namespace {

bool is_paired(const Arguments& arguments) { return arguments.pair || arguments.second_column; }

// With --words, a row is the count of its first text's words, and then all the words.
std::vector<std::string> row_of_words(const std::vector<std::vector<std::string>>& texts) {
  std::vector<std::string> row{std::to_string(texts[0].size())};
  for (const auto& words : texts) row.insert(row.end(), words.begin(), words.end());
  return row;
}

Table table_for(const Arguments& arguments) {
  const bool paired = is_paired(arguments);
  if (arguments.words && !texts_are_arguments(arguments)) {
    return record_table(
        arguments, paired ? "sentence1" : "tokens",
        [&, paired](const Record& record, const auto& first) {
          std::vector texts(1, record.names(first));
          if (paired) texts.push_back(record.names(arguments.second_column.value_or("sentence2")));
          return row_of_words(texts);
        });
  }
  Table table = paired ? pair_table(arguments) : text_table(arguments);
  if (!arguments.words) return table;
  std::vector<Row> rows = *table.rows;
  for (Row& row : rows) {
    std::vector<std::vector<std::string>> texts;
    for (const std::string& text : row.texts) {
      std::istringstream stream(text);
      texts.emplace_back(std::istream_iterator<std::string>(stream),
                         std::istream_iterator<std::string>());
    }
    row.texts = row_of_words(texts);
  }
  return Table::of_rows(std::move(rows));
}

TokenizerInput input_of(const Row& row, const Arguments& arguments) {
  const std::span texts(row.texts);
  const std::size_t words = arguments.words ? std::stoul(texts[0]) : 0;
  TokenizerInput input{texts[0]};
  if (arguments.words) input.first = Words{texts.subspan(1, words)};
  if (is_paired(arguments))
    input.second =
        arguments.words ? TokenizerInput::Text(Words{texts.subspan(1 + words)}) : texts[1];
  return input;
}

class Printer {
 public:
  Printer(const MPNetTokenizer& tokenizer, const Arguments& arguments)
      : tokenizer_(tokenizer), arguments_(arguments) {}

  void operator()(const Encoding& encoding, const Row& row, Lines& lines) const {
    lines.json() ? lines.add_json(row.id, json(encoding) + '\n') : lines.add_plain(plain(encoding));
  }

 private:
  // By hand, since building a JSON value for each token would take longer than finding it.
  std::string json(const Encoding& encoding) const {
    std::string out;
    out.reserve(32 * (encoding.ids.size() + 1));
    const auto append_number = [&](auto number) {
      const fmt::format_int digits(number);
      out.append(digits.data(), digits.size());
    };
    const auto separate = [&] { out.append(out.back() == '[' ? 0 : 1, ','); };
    out += R"({"ids":[)";
    for (const std::int32_t id : encoding.ids) {
      separate();
      append_number(id);
    }
    out += R"(],"tokens":[)";
    for (const std::int32_t id : encoding.ids) {
      separate();
      append_json_string(tokenizer_.id_to_token(id), out);
    }
    out += R"(],"offsets":[)";
    for (const auto [begin, end] : encoding.offsets) {
      separate();
      out += '[';
      append_number(begin);
      out += ',';
      append_number(end);
      out += ']';
    }
    out += ']';
    if (arguments_.details) out += details(encoding);
    if (!encoding.overflowing.empty()) {
      out += R"(,"overflowing":[)";
      for (const Encoding& window : encoding.overflowing) out.append(json(window)).append(",");
      out.back() = ']';
    }
    return out += '}';
  }

  std::string details(const Encoding& encoding) const {
    const auto or_nulls = [](const std::vector<std::int32_t>& ids) {
      JsonObject list = JsonObject::array();
      for (const std::int32_t id : ids)
        list.push_back(id == Encoding::kNone ? JsonObject() : JsonObject(id));
      return list;
    };
    const std::string fields = json_line({{"attention_mask", encoding.attention_mask()},
                                          {"special_tokens_mask", encoding.special_tokens_mask()},
                                          {"token_type_ids", encoding.token_type_ids()},
                                          {"position_ids", encoding.position_ids()},
                                          {"word_ids", or_nulls(encoding.word_ids)},
                                          {"sequence_ids", or_nulls(encoding.sequence_ids())},
                                          {"length", encoding.ids.size()},
                                          {"decoded", tokenizer_.decode(encoding.ids, true)}});
    return ',' + fields.substr(1, fields.rfind('}') - 1);
  }

  std::string plain(const Encoding& encoding) const {
    std::string out;
    for (const std::int32_t id : encoding.ids)
      out.append(out.empty() ? "" : " ").append(printable(tokenizer_.id_to_token(id)));
    out += '\n';
    for (const Encoding& window : encoding.overflowing) out.append("  ").append(plain(window));
    return out;
  }

  const MPNetTokenizer& tokenizer_;
  const Arguments& arguments_;
};

}  // namespace

void tokenize(const Arguments& arguments) {
  TokenizeOptions options = arguments.tokenizing;
  if (arguments.settings.stride && !options.max_length)
    throw UsageError("--stride needs --max-length");
  if (options.pad_to_multiple_of > 1 && options.padding == Padding::none)
    throw UsageError("--pad-to-multiple-of needs --padding");
  options.overflow = arguments.settings.stride.has_value();
  options.stride = arguments.settings.stride.value_or(0);
  options.add_special_tokens = !arguments.no_special_tokens;
  options.offsets = arguments.json ? OffsetUnit::code_points : OffsetUnit::none;
  options.word_ids = arguments.details;

  Job job(arguments, "tokenizing", table_for(arguments), "-");
  const auto tokenizer = MPNetTokenizer::from_pretrained(arguments.model, arguments.settings);
  const Printer print(tokenizer, arguments);
  const auto compute = [&](const Work::Group& group) -> Work::Writing {
    std::vector<TokenizerInput> inputs;
    for (const Row& row : group.rows) inputs.push_back(input_of(row, arguments));
    std::vector<Encoding> encodings = tokenizer.encode_inputs(inputs, options);
    const std::size_t cut =
        options.overflow ? 0 : std::ranges::count(encodings, true, &Encoding::truncated);
    group.on_progress({.texts = encodings.size(), .truncated = cut});
    return
        [&, rows = group.rows, encodings = std::move(encodings)](std::span<std::string> outputs) {
          Lines lines(arguments, outputs[0]);
          for (std::size_t i = 0; i < rows.size(); ++i) print(encodings[i], rows[i], lines);
        };
  };
  const Work work{.compute = compute, .one_group = options.padding == Padding::longest};
  job.run([&](const FileJob& files) { return files.run(work); }, options.max_length);
}

}  // namespace mpnet::cli
