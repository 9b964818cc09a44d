#include <fmt/format.h>

#include <cmath>

#include "report.h"
#include "texts.h"

namespace mpnet::cli {
namespace {

std::string as_json(const Verification& report, std::string_view standard) {
  return fmt::format(
      R"({{"compute_type":"{}","compared_with":"{}","texts":{},"tokens":{},"truncated":{},)"
      R"("mean_cosine":{},"worst_cosine":{},"worst_text":{},"worst_length_ratio":{},)"
      R"("seconds":{},"float32_seconds":{},"speedup":{}}})"
      "\n",
      to_string(report.compute_type), standard, report.texts, report.tokens, report.truncated,
      report.mean_cosine, report.worst_cosine, report.worst_row + 1, report.worst_length_ratio,
      report.seconds, report.float32_seconds, report.float32_seconds / report.seconds);
}

std::string as_table(const Verification& report, std::string_view standard, std::size_t all_texts) {
  const auto tokens = static_cast<double>(report.tokens);
  return fmt::format(
      "{} against {}, on {} of {} texts\n"
      "  mean cosine   {:.7f}\n"
      "  worst cosine  {:.7f} (text {})\n"
      "  speed         {:.0f} tokens/s, {:.2f} times that of our float32 ({:.0f} tokens/s)\n",
      to_string(report.compute_type), standard, report.texts, all_texts, report.mean_cosine,
      report.worst_cosine, report.worst_row + 1, tokens / report.seconds,
      report.float32_seconds / report.seconds, tokens / report.float32_seconds);
}

}  // namespace

void verify(const Arguments& arguments) {
  const std::vector<Row> rows = read_rows(text_table(arguments));
  const std::vector<std::string_view> texts = texts_at(rows);
  const Matrix existing = arguments.vectors ? read_npy(*arguments.vectors) : Matrix();
  const Verification report = [&] {
    ProgressBar bar("verifying", "texts");
    return mpnet::verify(arguments.model, arguments.settings, texts,
                         {.existing = arguments.vectors ? &existing : nullptr,
                          .sample = arguments.sample,
                          .on_progress = [&](auto done, auto total) { bar.update(done, total); }});
  }();

  const std::string_view standard = arguments.vectors ? "existing vectors" : "float32";
  print(arguments.json ? as_json(report, standard) : as_table(report, standard, texts.size()));
  report_truncation(report.truncated, report.texts, arguments.settings.max_length);
  if (arguments.vectors && std::abs(report.worst_length_ratio - 1) > 0.05) {
    note(
        fmt::format("one of our vectors is {:.3g} times as long as the existing one, which matters "
                    "to a dot-product index; see --normalize",
                    report.worst_length_ratio));
  }
}

}  // namespace mpnet::cli
