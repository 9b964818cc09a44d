#include <fmt/ranges.h>

#include <deque>
#include <iterator>
#include <sstream>

#include "report.h"
#include "texts.h"

namespace mpnet::cli {
namespace {

// The inputs, and the strings that they view.
class Inputs {
 public:
  explicit Inputs(const Arguments& arguments) : split_(arguments.words) {
    const bool paired = arguments.pair || arguments.second_column;
    if (split_ && !texts_are_arguments(arguments)) {
      gather_records(arguments, [&](const Record& record) {
        all.push_back({words(
            record.names(arguments.reading.column.value_or(paired ? "sentence1" : "tokens")))});
        if (paired)
          all.back().second = words(record.names(arguments.second_column.value_or("sentence2")));
      });
      return;
    }
    texts_ = paired ? gather_pairs(arguments) : Pairs{gather_texts(arguments), {}};
    all.reserve(texts_.first.size());
    for (std::size_t i = 0; i < texts_.first.size(); ++i) {
      all.push_back({view(texts_.first[i])});
      if (paired) all.back().second = view(texts_.second[i]);
    }
  }

  std::vector<TokenizerInput> all;

 private:
  Words words(std::vector<std::string> list) { return {lists_.emplace_back(std::move(list))}; }

  TokenizerInput::Text view(const std::string& text) {
    if (!split_) return text;
    std::istringstream stream(text);
    return words({std::istream_iterator<std::string>(stream), {}});
  }

  bool split_;
  Pairs texts_;
  std::deque<std::vector<std::string>> lists_;
};

class Printer {
 public:
  Printer(const MPNetTokenizer& tokenizer, const Arguments& arguments)
      : tokenizer_(tokenizer), arguments_(arguments) {}

  std::string operator()(const Encoding& encoding) const {
    return arguments_.json ? json(encoding) + '\n' : plain(encoding);
  }

 private:
  // By hand, since building a JSON value for each token would take longer than finding it.
  std::string json(const Encoding& encoding) const {
    nlohmann::json tokens = nlohmann::json::array();
    for (const std::int32_t id : encoding.ids) tokens.emplace_back(tokenizer_.id_to_token(id));
    std::string out = fmt::format(R"({{"ids":[{}],"tokens":{},"offsets":[)",
                                  fmt::join(encoding.ids, ","), tokens.dump());
    for (const auto [begin, end] : encoding.offsets) {
      out.append(out.back() == '[' ? "[" : ",[")
          .append(fmt::format_int(begin).c_str())
          .append(",")
          .append(fmt::format_int(end).c_str())
          .append("]");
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
  if (arguments.stride && !options.max_length) throw UsageError("--stride needs --max-length");
  if (options.pad_to_multiple_of > 1 && options.padding == Padding::none)
    throw UsageError("--pad-to-multiple-of needs --padding");
  options.overflow = arguments.stride.has_value();
  options.stride = arguments.stride.value_or(0);
  options.add_special_tokens = !arguments.no_special_tokens;
  options.offsets = arguments.json ? OffsetUnit::code_points : OffsetUnit::none;
  options.word_ids = arguments.details;

  const Inputs inputs(arguments);
  const auto tokenizer = MPNetTokenizer::from_pretrained(arguments.model, arguments.settings);
  const Printer printer(tokenizer, arguments);
  std::size_t truncated = 0;
  const auto show = [&](const Encoding& encoding) {
    print(printer(encoding));
    truncated += encoding.truncated && !options.overflow ? 1 : 0;
  };
  // Texts from a file were checked as they were read, and can be printed as they come.
  const bool cannot_fail = arguments.texts.empty() && !options.overflow &&
                           options.truncation == Truncation::longest_first;
  if (cannot_fail && options.padding != Padding::longest) {
    for (const TokenizerInput& input : inputs.all)
      show(tokenizer.encode_inputs({&input, 1}, options)[0]);
  } else {
    std::ranges::for_each(tokenizer.encode_inputs(inputs.all, options), show);
  }
  report_truncation(truncated, inputs.all.size(), options.max_length);
}

}  // namespace mpnet::cli
