#include "mpnet/vector_index.h"

#include <map>
#include <ranges>

#include "base/fail.h"
#include "base/utf8.h"
#include "io/npy.h"
#include "io/record_source.h"
#include "jobs/vector_notes.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;
using Hits = std::vector<std::vector<SearchHit>>;

std::optional<VectorNotes> notes_of(const fs::path& path, MatrixView vectors) {
  std::optional<VectorNotes> notes = VectorNotes::read(resolve_output(path));
  if (notes && notes->vectors_hash != VectorNotes::sample_hash(bytes_of(vectors))) {
    fail<InputError>(
        "{0}{1} describes other vectors than those now in {0}; embed them again, or delete it and "
        "name their model with --model",
        path.string(), VectorNotes::kSuffix);
  }
  return notes;
}

TextEmbedding recorded_model(const fs::path& path, const std::map<std::string, std::string>& made,
                             const std::optional<std::string>& wanted, Settings settings) {
  const std::string& name = made.at("model");
  const auto refuse_model = [&](std::string_view other) {
    fail<InputError>("{} was made with {} at revision {}, which {} is not", path.string(), name,
                     made.at("revision"), other);
  };
  std::error_code absent;
  if (wanted && !fs::is_directory(*wanted, absent) && name != *wanted &&
      !name.ends_with('/' + *wanted)) {
    refuse_model(*wanted);
  }
  if (!wanted && name.starts_with('/') && !fs::exists(name, absent))
    fail<ModelError>("{} was made with {}, which is gone; give its new place with --model",
                     path.string(), name);

  if (settings.revision == Settings{}.revision) settings.revision = made.at("revision");
  if (settings.pooling.empty()) {
    for (const std::string& mode : split_names(made.at("pooling")))
      settings.pooling.push_back(parse_pooling(mode));
  }
  if (const std::string& normalize = made.at("normalize"); normalize == "yes" || normalize == "no")
    settings.normalize = settings.normalize.value_or(normalize == "yes");
  const TextEmbedding loaded(wanted.value_or(name), settings);

  EmbeddingConfig config = loaded.config();
  config.truncate_dim = std::strtoull(made.at("dimension").c_str(), nullptr, 10);
  config.similarity = parse_similarity(made.at("similarity"));
  TextEmbedding model = loaded.with(config);
  const std::map<std::string, std::string> now = model.describe();
  if (now.at("revision") != made.at("revision"))
    refuse_model(fmt::format("{} at {}", now.at("model"), now.at("revision")));
  for (const char* setting : {"pooling", "normalize"}) {
    if (now.at(setting) == made.at(setting)) continue;
    fail<InputError>("{} was made with {} {:?}, not {:?}", path.string(), setting, made.at(setting),
                     now.at(setting));
  }
  return model;
}

// Reads the table through, and parses only the rows that are hit. Gives the count of all.
std::size_t visit_hit_rows(RowReader& reader, Hits& hits, const Settings& settings,
                           FunctionRef<void(SearchHit&, const Row&)> visit) {
  std::map<std::size_t, std::vector<SearchHit*>> wanted;
  for (std::vector<SearchHit>& own : hits) {
    for (SearchHit& hit : own) wanted[hit.index].push_back(&hit);
  }
  auto next = wanted.begin();
  for (std::size_t index = 0;; ++index) {
    if (settings.check_interrupt && index % 1024 == 0) settings.check_interrupt();
    if (next == wanted.end() || next->first != index) {
      if (!reader.skip()) return index;
    } else if (const std::optional<Row> row = reader.next()) {
      for (SearchHit* hit : next++->second) visit(*hit, *row);
    } else {
      return index;
    }
  }
}

std::string characters_of(std::string_view text, Offsets characters) {
  std::string part;
  for (std::size_t count = 0; const char byte : text) {
    count += is_utf8_continuation(byte) ? 0 : 1;
    if (count > characters.end) break;
    if (count > characters.begin) part += byte;
  }
  return part;
}

void rerank(const TextClassifier& reranker, std::string_view query, std::vector<SearchHit>& hits) {
  const std::vector<std::string_view> texts(std::from_range,
                                            std::views::transform(hits, &SearchHit::text));
  std::vector<SearchHit> ranked;
  for (const auto [index, score] : reranker.rerank(query, texts))
    ranked.emplace_back(std::move(hits[index])).score = score;
  hits = std::move(ranked);
}

}  // namespace

class VectorIndex::State {
 public:
  State(const fs::path& file, const std::optional<std::string>& name, const Settings& given)
      : path(file),
        settings(given),
        stored(file),
        notes(notes_of(file, stored.vectors)),
        model(load(name)) {}

  // Turns the hits' rows into their records and places.
  void locate_chunks(Hits& hits) const {
    Table table{resolve_output(path) += VectorNotes::kChunksSuffix, {}, {"record"}};
    table.texts_of = [](const Record& record) {
      return std::vector{record.name("record"), record.name("start"), record.name("end")};
    };
    RowReader reader(table);
    const std::size_t rows =
        visit_hit_rows(reader, hits, settings, [](SearchHit& hit, const Row& row) {
          const auto number = [&](int i) {
            return std::strtoull(row.texts[i].c_str(), nullptr, 10);
          };
          hit = {number(0), hit.score, Offsets{number(1), number(2)}, row.id};
        });
    if (const auto now = VectorNotes::read(resolve_output(path));
        !now || !notes || now->text() != notes->text())
      fail<InputError>("{} has been replaced since it was opened; open it again", path.string());
    if (rows != stored.vectors.rows())
      fail<InputError>("{} does not have a line for each vector; embed again", reader.name());
  }

  void read_records(const fs::path& records, ReadOptions reading, Hits& hits) const {
    if (notes && notes->chunks && reading.column &&
        reading.column != notes->reading.column.value_or("text")) {
      fail<InputError>("the chunks are parts of column {:?}, so no other can be shown",
                       notes->reading.column.value_or("text"));
    }
    if (notes) {
      for_each_read_option(reading, notes->reading, [](const char*, auto& own, const auto& noted) {
        if (!own) own = noted;
      });
    }
    RowReader reader(Table::of_texts(records, reading), settings.check_interrupt);
    const std::size_t rows =
        visit_hit_rows(reader, hits, settings, [](SearchHit& hit, const Row& row) {
          hit.id = row.id;
          hit.text = hit.characters ? characters_of(row.texts[0], *hit.characters) : row.texts[0];
        });
    if (notes && !notes->input_hash.empty() && reader.hash() != notes->input_hash) {
      fail<InputError>(
          "{} is not the file that {} was made from, or has changed since; embed it again",
          reader.name(), path.string());
    }
    if (const std::size_t expected = notes ? notes->records : stored.vectors.rows();
        rows != expected) {
      fail<InputError>("{} has {} records, but {} was made from {}", reader.name(), rows,
                       path.string(), expected);
    }
  }

  const fs::path path;
  const Settings settings;
  const NpyVectors stored;
  const std::optional<VectorNotes> notes;
  const TextEmbedding model;

 private:
  TextEmbedding load(const std::optional<std::string>& name) const {
    if (notes) return recorded_model(path, notes->settings, name, settings);
    if (name) return TextEmbedding(*name, settings);
    fail<InputError>("there is no {0}{1} to say which model made {0}; name it with --model",
                     path.string(), VectorNotes::kSuffix);
  }
};

VectorIndex::VectorIndex(const fs::path& vectors, const std::optional<std::string>& model,
                         const Settings& settings)
    : state_(std::make_shared<State>(vectors, model, settings)) {}

Hits VectorIndex::search(const Texts& queries, const SearchOptions& options) const {
  if (options.reranker != nullptr && !options.records)
    fail<InputError>("reranking needs the records' texts; give their file");
  const std::size_t count =
      std::max(options.top_k, options.reranker != nullptr ? options.candidates : 0);
  Hits hits;
  for (const auto& found :
       model().search(model().embed(queries, options.embedding), vectors(), count)) {
    std::vector<SearchHit>& own = hits.emplace_back();
    for (const auto [index, score] : found) own.push_back({index, score});
  }
  if (state_->notes && state_->notes->chunks) state_->locate_chunks(hits);
  if (options.records) state_->read_records(*options.records, options.reading, hits);
  for (std::size_t q = 0; q < hits.size() && options.reranker != nullptr; ++q) {
    rerank(*options.reranker, queries[q], hits[q]);
    hits[q].resize(std::min(hits[q].size(), options.top_k));
  }
  return hits;
}

const TextEmbedding& VectorIndex::model() const { return state_->model; }

MatrixView VectorIndex::vectors() const {
  if (state_->stored.file) state_->stored.file->require_unchanged();
  return state_->stored.vectors;
}

}  // namespace mpnet
