#include <algorithm>
#include <map>

#include "mpnet/tasks.h"
#include "mpnet/text_embedding.h"
#include "tasks/evaluation.h"
#include "tasks/metrics.h"

namespace mpnet {
namespace {

// Texts with distinct ids.
struct Collection {
  void add(const Record& record, std::string text) {
    const std::string id = record.name(!record.has("id") && record.has("_id") ? "_id" : "id");
    if (!places.emplace(id, texts.size()).second) fail<InputError>("the id '{}' is used twice", id);
    texts.push_back(std::move(text));
  }

  std::vector<std::string> texts;
  std::map<std::string, std::size_t> places;
};

}  // namespace

Evaluation evaluate_embed(const EvaluationCall& call) {
  std::vector<std::string> texts;
  std::vector<std::string> seconds;
  std::vector<double> actual;
  call.read([&](const Record& record) {
    texts.push_back(record.text(call.first("sentence1")));
    seconds.push_back(record.text(call.second("sentence2")));
    actual.push_back(record.number(call.label("score")));
  });
  std::ranges::move(seconds, std::back_inserter(texts));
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
Evaluation evaluate_search(const EvaluationCall& call) {
  constexpr std::size_t kTop = 10;
  constexpr std::size_t kRecallDepth = 100;
  if (call.data.corpus.empty() || call.data.judgements.empty())
    fail<InputError>("search needs --corpus and --qrels beside the queries");
  Collection queries;
  Collection corpus;
  call.read([&](const Record& record) { queries.add(record, record.text(call.first("text"))); });
  ReadOptions others = call.data.reading;
  others.header_line.reset();
  for_each_record(call.data.corpus, others, {call.second("text")}, [&](const Record& record) {
    const std::string title = record.has("title") ? record.text("title") : "";
    corpus.add(record, title + (title.empty() ? "" : " ") + record.text(call.second("text")));
  });
  std::map<std::size_t, std::map<std::size_t, double>> gains;  // By query and document.
  for_each_record(
      call.data.judgements, others, {"query_id", "query-id"}, [&](const Record& record) {
        const bool beir = record.has("query-id");
        const auto query = queries.places.find(record.name(beir ? "query-id" : "query_id"));
        const double gain = record.number(call.label("score"));
        if (query == queries.places.end() || gain <= 0) return;
        const std::string id = record.name(beir ? "corpus-id" : "doc_id");
        const auto document = corpus.places.find(id);
        if (document == corpus.places.end())
          fail<InputError>("the corpus has no document '{}'", id);
        gains[query->second][document->second] = gain;
      });
  if (gains.empty())
    fail<InputError>("{} gives none of the queries a relevant document",
                     call.data.judgements.string());

  const TextEmbedding model(call.model, call.settings);
  const Matrix documents = model.passage_embed(corpus.texts, {.on_progress = call.on_progress});
  std::vector<std::string_view> judged;
  judged.reserve(gains.size());
  for (const auto& query : gains) judged.emplace_back(queries.texts[query.first]);
  const auto hits = model.search(model.query_embed(judged), documents, kRecallDepth);

  double total_ndcg = 0;
  double total_recall = 0;
  double total_rank = 0;
  std::size_t row = 0;
  for (const auto& [query, wanted] : gains) {
    std::vector<double> found;
    for (const Scored hit : hits[row++]) {
      found.push_back(wanted.contains(hit.index) ? wanted.at(hit.index) : 0);
    }
    std::vector<double> relevant;
    for (const auto& document : wanted) relevant.push_back(document.second);
    const auto is_hit = [](double gain) { return gain > 0; };
    const std::size_t first_hit = std::ranges::find_if(found, is_hit) - found.begin();
    total_ndcg += ndcg(found, relevant, kTop);
    total_recall += static_cast<double>(std::ranges::count_if(found, is_hit)) /
                    static_cast<double>(wanted.size());
    total_rank +=
        first_hit < std::min(kTop, found.size()) ? 1 / static_cast<double>(first_hit + 1) : 0;
  }
  const auto count = static_cast<double>(gains.size());
  return {gains.size(),
          {{"ndcg@10", total_ndcg / count},
           {"mrr@10", total_rank / count},
           {"recall@100", total_recall / count}}};
}

}  // namespace mpnet
