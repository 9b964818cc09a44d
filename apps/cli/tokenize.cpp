#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "console.h"
#include "texts.h"

namespace mpnet::cli {
namespace {

void append_json(const Encoding& encoding, const MPNetTokenizer& tokenizer, std::string& out) {
  nlohmann::json tokens = nlohmann::json::array();
  for (const std::int32_t id : encoding.ids) tokens.emplace_back(tokenizer.id_to_token(id));
  out += fmt::format(R"({{"ids":[{}],"tokens":{},"offsets":[)", fmt::join(encoding.ids, ","),
                     tokens.dump());
  for (const auto [begin, end] : encoding.offsets) {
    out.append("[")
        .append(fmt::format_int(begin).c_str())
        .append(",")
        .append(fmt::format_int(end).c_str())
        .append("],");
  }
  out.back() = ']';
  out += "}\n";
}

void append_plain(const Encoding& encoding, const MPNetTokenizer& tokenizer, std::string& out) {
  for (const std::int32_t id : encoding.ids)
    out.append(printable(tokenizer.id_to_token(id))).append(" ");
  out.back() = '\n';
}

}  // namespace

void tokenize(const Arguments& arguments) {
  const std::vector<std::string> texts = gather_texts(arguments);
  const auto tokenizer = MPNetTokenizer::from_pretrained(arguments.model, arguments.settings);
  const TokenizeOptions options{arguments.settings.max_length,
                                arguments.json ? OffsetUnit::code_points : OffsetUnit::none};
  std::size_t truncated = 0;
  std::string out;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    try {
      const Encoding encoding = tokenizer.encode(texts[i], options);
      (arguments.json ? append_json : append_plain)(encoding, tokenizer, out);
      truncated += encoding.truncated ? 1 : 0;
    } catch (const InputError& error) {
      throw InputError(fmt::format("text {}: {}", i + 1, error.what()));
    }
    // A file's texts were checked as it was read. A later argument could still be refused.
    if (arguments.texts.empty()) {
      print(out);
      out.clear();
    }
  }
  print(out);
  report_truncation(truncated, texts.size(), options.max_length);
}

}  // namespace mpnet::cli
