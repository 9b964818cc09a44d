#include <fmt/compile.h>

#include "base/fail.h"
#include "io/extension.h"
#include "io/npy.h"
#include "jobs/vector_notes.h"
#include "mpnet/jobs.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

// Starts a vector's JSON object with its row's id and, for a chunk, its place.
void open_object(const Row& row, const Chunks::Place* place, std::size_t first_record,
                 std::string& out) {
  out += '{';
  if (!row.id.empty()) out.append("\"id\":").append(row.id) += ',';
  if (place == nullptr) return;
  fmt::format_to(std::back_inserter(out), R"("record":{},"start":{},"end":{},)",
                 first_record + place->text, place->characters.begin, place->characters.end);
}

// In digits that read back as the same bits.
void append_embedding(std::span<const float> vector, std::string& out) {
  fmt::memory_buffer digits;
  for (const float value : vector) fmt::format_to(fmt::appender(digits), FMT_COMPILE("{},"), value);
  out.append("\"embedding\":[").append(digits.data(), digits.size() - 1) += "],";
}

struct Group {
  void write(bool npy, std::span<std::string> outputs) const {
    if (npy) outputs[0] = bytes_of(result.vectors);
    if (npy && result.places.empty()) return;
    std::string& lines = outputs.back();
    for (std::size_t i = 0; i < result.vectors.rows(); ++i) {
      const Chunks::Place* place = result.places.empty() ? nullptr : &result.places[i];
      open_object(rows[place == nullptr ? i : place->text], place, first_record, lines);
      if (!npy) append_embedding(result.vectors.row(i), lines);
      lines.back() = '}';
      lines += '\n';
    }
  }

  std::span<const Row> rows;
  std::size_t first_record;
  Chunks result{};  // Whole texts have no places.
};

void add_npy_ending(const TextEmbedding& model, const FileJob& job, bool chunks, Work& work) {
  const fs::path notes = resolve_output(job.output()) += VectorNotes::kSuffix;
  if (is_input(notes, job.input().path))
    fail<InputError>("{} is the input, which the vectors' notes would overwrite", notes.string());
  if (chunks) work.suffixes = {VectorNotes::kChunksSuffix};
  work.header_size = kNpyHeaderSize;
  work.finish = [width = model.dimension(), reading = job.input().options, chunks,
                 settings = work.settings](const Work::Finished& finished) {
    const MappedFile draft(finished.draft);
    const std::string_view values = draft.text().substr(kNpyHeaderSize);
    const VectorNotes notes{.settings = settings,
                            .chunks = chunks,
                            .records = finished.rows,
                            .input_hash = finished.input_hash,
                            .reading = reading,
                            .vectors_hash = VectorNotes::sample_hash(values)};
    return Work::Ending{npy_header(values.size() / sizeof(float) / width, width),
                        {{VectorNotes::kSuffix, notes.text()}}};
  };
}

}  // namespace

void check_vector_output(const fs::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".npy" || extension == ".jsonl" || extension == ".ndjson") return;
  if (path != "-" && !is_stream(path))
    fail<InputError>("{}: vectors are written to .npy or .jsonl", path.string());
}

JobProgress embed_file(const TextEmbedding& model, const FileJob& job,
                       const EmbedFileOptions& options) {
  check_vector_output(job.output());
  const bool npy = extension_of(job.output()) == ".npy";
  Work work{.compute = [&](const Work::Group& given) -> Work::Writing {
    std::vector<std::string_view> texts;
    for (const Row& row : given.rows) texts.emplace_back(row.texts.at(0));
    EmbedOptions embedding = options.embedding;
    embedding.on_progress = given.on_progress;
    Group group{given.rows, given.first};
    if (options.chunks) {
      group.result = model.embed_chunks(texts, embedding);
    } else {
      group.result.vectors = model.embed(texts, embedding);
    }
    return [group = std::move(group), npy](std::span<std::string> outputs) {
      group.write(npy, outputs);
    };
  }};
  if (job.output() != "-") work.settings = model.describe(options.embedding);
  if (model.overflow() == Overflow::error && !options.chunks)
    work.check = [&](const Row& row) { model.measure(row.texts.at(0), options.embedding); };
  if (npy) add_npy_ending(model, job, options.chunks, work);
  work.settings["command"] = options.chunks ? "embed --chunks" : "embed";
  return job.run(work);
}

}  // namespace mpnet
