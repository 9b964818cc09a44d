// Files of records: reading them, embedding them, searching them and evaluating on them.

#include <mutex>

#include "arguments.h"

namespace mpnet::python {
namespace {

namespace fs = std::filesystem;

class FileRows {
 public:
  FileRows(const fs::path& path, const nb::dict& keywords) {
    const Table table = Table::of_texts(path, reading_from(Keywords(keywords)));
    without_gil([&] { reader_.emplace(table, check_signals); });
  }

  // Up to `count` texts, and their ids as one list in JSON.
  std::pair<std::vector<std::string>, std::string> next(std::size_t count) {
    return without_gil([&] {
      const std::lock_guard lock(mutex_);
      std::vector<std::string> texts;
      std::string ids = "[";
      while (texts.size() < count && reader_) {
        std::optional<Row> row = reader_->next();
        if (!row) break;
        ids.append(texts.empty() ? "" : ",").append(row->id.empty() ? "null" : row->id.c_str());
        texts.push_back(std::move(row->texts[0]));
      }
      return std::pair(std::move(texts), ids + ']');
    });
  }

 private:
  std::mutex mutex_;
  std::optional<RowReader> reader_;
};

Dictionary embed_file(const TextEmbedding& model, const fs::path& input, const fs::path& output,
                      const nb::dict& keywords) {
  const Keywords given(keywords);
  Follower follower(given["on_progress"]);
  JobOptions job{.on_progress = follower.callback(), .check_interrupt = check_signals_now};
  EmbedFileOptions options{embed_options_from(given)};
  given.read("restart", job.restart).read("chunks", options.chunks);
  const Table table = Table::of_texts(input, reading_from(given));
  const JobProgress done =
      follower.run([&] { return mpnet::embed_file(model, FileJob(table, output, job), options); });

  Dictionary report;
  report["rows"] = done.texts;
  report["tokens"] = done.tokens;
  report["truncated"] = done.truncated;
  report["empty"] = done.empty;
  report["resumed"] = done.resumed;
  return report;
}

void open_index(VectorIndex* self, const fs::path& vectors, const std::optional<fs::path>& model,
                const nb::dict& keywords) {
  const Settings settings = settings_from(keywords);
  new (self) VectorIndex(without_gil([&] { return VectorIndex(vectors, model, settings); }));
}

List search(const VectorIndex& index, const TextClassifier* reranker, const nb::dict& keywords) {
  const Keywords given(keywords);
  Follower follower(given["on_progress"]);
  SearchOptions options{
      .embedding = embed_options_from(given), .reading = reading_from(given), .reranker = reranker};
  options.embedding.role = TextRole::query;
  options.embedding.on_progress = follower.callback();
  given.read("top_k", options.top_k)
      .read("records", options.records)
      .read("candidates", options.candidates);
  TextViews views;
  const Texts queries = views.each(given["queries"], "queries");

  const auto fields_of = [&](const SearchHit& hit) {
    nb::dict fields;
    fields["index"] = hit.index;
    fields["score"] = hit.score;
    if (!hit.id.empty()) fields["id"] = call_python(import_module("json").attr("loads"), hit.id);
    if (options.records) fields["text"] = hit.text;
    if (hit.characters) {
      fields["start"] = hit.characters->begin;
      fields["end"] = hit.characters->end;
    }
    return fields;
  };
  return list_of(follower.run([&] { return index.search(queries, options); }),
                 [&](const std::vector<SearchHit>& hits) { return list_of(hits, fields_of); });
}

std::vector<std::pair<std::string, double>> evaluate(std::string_view task, const fs::path& model,
                                                     const fs::path& path,
                                                     const nb::dict& keywords) {
  const Keywords given(keywords);
  const Settings settings = settings_from(keywords);
  EvaluationData data{path, example_options_from(given)};
  given.read("corpus", data.corpus).read("qrels", data.judgements);
  Follower follower(given["on_progress"]);
  const ProgressCallback on_progress = follower.callback();
  return follower.run([&] {
    return mpnet::evaluate(parse_task(task), model.native(), settings, data, on_progress).metrics;
  });
}

}  // namespace

void bind_files(nb::module_& module) {
  nb::class_<FileRows>(module, "RowReader")
      .def(nb::init<const fs::path&, const nb::dict&>())
      .def("next", &FileRows::next);
  module.def("embed_file", embed_file);
  module.def("evaluate", evaluate);
  nb::class_<VectorIndex>(module, "VectorIndex")
      .def("__init__", open_index, nb::arg("vectors"), nb::arg("model").none(), nb::arg("settings"))
      .def("search", search, nb::arg("reranker").none(), nb::arg("options"));
}

}  // namespace mpnet::python
