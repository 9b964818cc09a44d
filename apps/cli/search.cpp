#include <fmt/format.h>

#include <ranges>

#include "report.h"
#include "texts.h"

namespace mpnet::cli {
namespace {

std::vector<Row> queries_of(const Arguments& arguments) {
  if (arguments.texts.empty() == !arguments.queries)
    throw UsageError("give either queries as arguments, or a file of them with --queries");
  if (!arguments.queries) return argument_rows(arguments);
  try {
    return read_rows(Table::of_texts(*arguments.queries, arguments.query_reading));
  } catch (const InputError& error) {
    using std::operator""sv;
    throw InputError(std::string_view(error.what()) | std::views::split(" --"sv) |
                     std::views::join_with(" --query-"sv) | std::ranges::to<std::string>());
  }
}

// The settings that are not about the embedding model.
Settings for_reranker(const Settings& given) {
  Settings settings = given;
  settings.revision = Settings{}.revision;
  settings.max_length.reset();
  settings.overflow = Overflow::truncate;
  settings.prompt.reset();
  return settings;
}

// A terminal gets about two lines of it.
std::string shown_part(const std::string& text) {
  constexpr std::size_t kLongest = 160;
  if (text.size() <= kLongest || !output_is_terminal()) return text;
  std::size_t end = kLongest;
  while ((text[end] & 0xC0) == 0x80) --end;
  return text.substr(0, end) + "...";
}

void show(const Arguments& arguments, const Row& query, std::size_t number, const SearchHit& hit,
          Lines& lines) {
  if (!lines.json()) {
    if (arguments.queries || arguments.texts.size() > 1)
      lines.add_plain(fmt::format("{}\t", number));
    lines.add_plain(fmt::format(
        "{}\t{:.4f}", hit.id.empty() ? fmt::to_string(hit.index) : printable(plain_id(hit.id)),
        hit.score));
    if (hit.characters)
      lines.add_plain(fmt::format("\t{}-{}", hit.characters->begin, hit.characters->end));
    if (arguments.input) lines.add_plain('\t' + printable(shown_part(hit.text)));
    return lines.add_plain("\n");
  }
  JsonObject result{{"index", hit.index}, {"score", shortest(hit.score)}, {"query", number}};
  if (!query.id.empty()) result["query_id"] = JsonObject::parse(query.id);
  if (hit.characters)
    result.update({{"start", hit.characters->begin}, {"end", hit.characters->end}});
  if (arguments.input) result["text"] = hit.text;
  lines.add(hit.id, result);
}

}  // namespace

void search(const Arguments& arguments) {
  if (arguments.reranker && !arguments.input)
    throw UsageError("--reranker needs the texts; give -i");
  Results results(arguments);
  refuse_to_overwrite(arguments, arguments.queries);
  refuse_to_overwrite(arguments, arguments.vectors.value_or("") + ".chunks.jsonl");
  const std::vector<Row> queries = queries_of(arguments);
  const VectorIndex index(arguments.vectors.value_or(""),
                          arguments.model_given ? std::optional(arguments.model) : std::nullopt,
                          arguments.settings);
  std::optional<TextClassifier> reranker;
  if (arguments.reranker) reranker.emplace(*arguments.reranker, for_reranker(arguments.settings));

  Watcher watcher("embedding the queries");
  SearchOptions options{.records = arguments.input,
                        .reading = arguments.reading,
                        .reranker = reranker ? &*reranker : nullptr,
                        .candidates = arguments.candidates};
  options.top_k = arguments.top_k.value_or(options.top_k);
  options.embedding.prompt_name = arguments.prompt_name;
  options.embedding.on_progress = watcher.callback();
  const auto hits = index.search(texts_at(queries), options);
  watcher.finish(index.model().max_length());

  Lines lines = results.lines();
  for (std::size_t q = 0; q < queries.size(); ++q) {
    for (const SearchHit& hit : hits[q]) show(arguments, queries[q], q, hit, lines);
  }
  results.finish();
  if (!arguments.input && !lines.json() && output_is_terminal())
    note("to see the texts, give what was embedded with -i");
}

}  // namespace mpnet::cli
