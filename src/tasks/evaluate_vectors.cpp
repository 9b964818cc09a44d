#include <algorithm>
#include <map>
#include <ranges>

#include "mpnet/tasks.h"
#include "mpnet/text_embedding.h"
#include "tasks/evaluation.h"
#include "tasks/metrics.h"

namespace mpnet {
namespace {

// Texts with distinct ids.
struct Collection {
  void add(const Record& record, std::string text) {
    const char* const usual = !record.has("id") && record.has("_id") ? "_id" : "id";
    const std::string id = record.name(id_column.value_or(usual));
    if (!places.emplace(id, texts.size()).second) fail<InputError>("the id '{}' is used twice", id);
    texts.push_back(std::move(text));
  }

  std::optional<std::string> id_column;
  std::vector<std::string> texts{};
  std::map<std::string, std::size_t> places{};
};

// A query, and the gain of each document that is relevant to it.
struct Judged {
  std::string_view query;
  std::map<std::size_t, double> gains;
};

Evaluation evaluate_ranking(const TextEmbedding& model, const std::vector<Judged>& judged,
                            const Texts& corpus, const ProgressCallback& on_progress) {
  constexpr std::size_t kTop = 10;
  constexpr std::size_t kRecallDepth = 100;
  const Matrix documents = model.passage_embed(corpus, {.on_progress = on_progress});
  const std::vector<std::string_view> queries(std::from_range,
                                              std::views::transform(judged, &Judged::query));
  const auto hits = model.search(model.query_embed(queries), documents, kRecallDepth);

  double total_ndcg = 0;
  double total_recall = 0;
  double total_rank = 0;
  std::size_t row = 0;
  for (const auto& [query, wanted] : judged) {
    std::vector<double> found;
    for (const Scored hit : hits[row++]) {
      found.push_back(wanted.contains(hit.index) ? wanted.at(hit.index) : 0);
    }
    std::vector<double> relevant;
    relevant.reserve(wanted.size());
    for (const auto& document : wanted) relevant.push_back(document.second);
    const auto is_hit = [](double gain) { return gain > 0; };
    const std::size_t first_hit = std::ranges::find_if(found, is_hit) - found.begin();
    total_ndcg += ndcg(found, relevant, kTop);
    total_recall += static_cast<double>(std::ranges::count_if(found, is_hit)) /
                    static_cast<double>(wanted.size());
    total_rank +=
        first_hit < std::min(kTop, found.size()) ? 1 / static_cast<double>(first_hit + 1) : 0;
  }
  const auto count = static_cast<double>(judged.size());
  return {judged.size(),
          {{"ndcg@10", total_ndcg / count},
           {"mrr@10", total_rank / count},
           {"recall@100", total_recall / count}}};
}

// Each example's first text is a query, and all the other texts are the documents.
Evaluation evaluate_matches(const EvaluationCall& call) {
  std::vector<std::string_view> corpus;
  std::map<std::string_view, std::size_t> places;
  std::map<std::string_view, std::map<std::size_t, double>> gains;
  for (const Example& example : call.examples) {
    for (const std::string& text : std::span(example.texts).subspan(1)) {
      if (places.emplace(text, corpus.size()).second) corpus.emplace_back(text);
    }
    gains[example.texts[0]][places.at(example.texts[1])] = 1;
  }
  std::vector<Judged> judged;
  judged.reserve(gains.size());
  for (auto& [query, own] : gains) judged.push_back({query, std::move(own)});
  return evaluate_ranking(TextEmbedding(call.model, call.settings), judged, corpus,
                          call.on_progress);
}

}  // namespace

Evaluation evaluate_embed(const EvaluationCall& call) {
  if (!call.examples[0].score) return evaluate_matches(call);
  std::vector<std::string_view> texts = texts_at(call.examples, 0);
  std::ranges::copy(texts_at(call.examples, 1), std::back_inserter(texts));
  const std::vector<double> actual = scores_in(call.examples);
  const TextEmbedding model(call.model, call.settings);
  const Matrix vectors = model.embed(texts, {.on_progress = call.on_progress});
  const std::size_t pairs = actual.size();
  const std::vector<float> scores =
      paired_similarity(vectors.view().slice(0, pairs), vectors.view().slice(pairs, pairs),
                        model.config().similarity);
  const std::vector<double> predicted(scores.begin(), scores.end());
  return {actual.size(),
          {{"spearman", spearman(predicted, actual)}, {"pearson", pearson(predicted, actual)}}};
}

// As in trec_eval, only queries with a relevant document count, and a score is its own gain.
Evaluation evaluate_search(std::string_view model, const Settings& settings,
                           const EvaluationData& data, const ProgressCallback& on_progress) {
  if (data.corpus.empty() || data.judgements.empty())
    fail<InputError>("search needs --corpus and --qrels beside the queries");
  check_fields(Task::search, data.options);
  const std::string query_field = data.options.reading.column.value_or("text");
  const std::string text_field = data.options.second_column.value_or("text");
  Collection queries{data.options.reading.id_column};
  Collection corpus{data.options.reading.id_column};
  for_each_record(data.path, data.options.reading, {query_field},
                  [&](const Record& record) { queries.add(record, record.text(query_field)); });
  ReadOptions others = data.options.reading;
  others.header_line.reset();
  for_each_record(data.corpus, others, {text_field}, [&](const Record& record) {
    const std::string title = record.has("title") ? record.text("title") : "";
    corpus.add(record, title + (title.empty() ? "" : " ") + record.text(text_field));
  });
  std::map<std::size_t, std::map<std::size_t, double>> gains;  // By query and document.
  for_each_record(data.judgements, others, {"query_id", "query-id"}, [&](const Record& record) {
    const bool beir = record.has("query-id");
    const auto query = queries.places.find(record.name(beir ? "query-id" : "query_id"));
    const double gain = record.number(data.options.label_column.value_or("score"));
    if (query == queries.places.end() || gain <= 0) return;
    const std::string id = record.name(beir ? "corpus-id" : "doc_id");
    const auto document = corpus.places.find(id);
    if (document == corpus.places.end()) fail<InputError>("the corpus has no document '{}'", id);
    gains[query->second][document->second] = gain;
  });
  if (gains.empty())
    fail<InputError>("{} gives none of the queries a relevant document", data.judgements.string());

  std::vector<Judged> judged;
  judged.reserve(gains.size());
  for (auto& [query, own] : gains) judged.push_back({queries.texts[query], std::move(own)});
  return evaluate_ranking(TextEmbedding(model, settings), judged, corpus.texts, on_progress);
}

}  // namespace mpnet
