#pragma once

// From a file of records to a file of results, in memory that does not grow with them.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mpnet/progress.h"
#include "mpnet/tables.h"
#include "mpnet/text_embedding.h"

namespace mpnet {

/// `total` is 0 for a pipe until it ends. Every figure includes the earlier runs' rows.
struct JobProgress : Progress {
  std::size_t empty = 0;               ///< Rows whose first text is blank.
  std::size_t resumed = 0;             ///< Rows that earlier runs had finished.
  std::vector<std::string> remarks{};  ///< At the end, the reader's.
};

struct JobOptions {
  bool restart = false;                                   ///< Drops the work of earlier runs.
  std::function<void(const JobProgress&)> on_progress{};  ///< As a ProgressCallback is called.
  std::function<void()> check_interrupt{};                ///< While it is not computing.
};

/// What a job does with its rows, a group at a time.
struct Work {
  /// Appends a group's bytes to each output. It runs on another thread, beside the next group.
  using Writing = std::function<void(std::span<std::string> outputs)>;

  struct Group {
    std::span<const Row> rows;  ///< They last until they have been written.
    std::size_t first;          ///< How many came before them.
    ProgressCallback on_progress;
  };

  /// An ItemError from it, whose index counts within the group, gets the row's line.
  std::function<Writing(const Group&)> compute;
  /// All that the results depend on. Earlier work is carried on only if these are the same.
  std::map<std::string, std::string> settings{};
  bool one_group = false;

  /// For outputs after the first, whose names are the first's with these appended.
  std::vector<std::string> suffixes{};
  /// Refuses a row that `compute` would. A file's rows all pass through it before any is computed.
  std::function<void(const Row&)> check{};

  struct Finished {
    std::filesystem::path draft;  ///< The first output so far.
    std::size_t rows;
    std::string input_hash;
  };
  struct Ending {
    std::string header{};                        ///< For the start of the first output.
    std::map<std::string, std::string> notes{};  ///< The texts of further files, by their suffixes.
  };
  std::size_t header_size = 0;
  std::function<Ending(const Finished&)> finish{};
};

/// Reading and writing overlap with computing. An output gets its name only when it is complete,
/// and until then is saved every few seconds as NAME.partial and NAME.partial.json, from which the
/// same job carries on after any failure. "-" is standard output.
class FileJob {
 public:
  /// Checks that the output can be written and is not the input, and reads a file through once.
  FileJob(Table input, std::filesystem::path output, JobOptions options = {});

  /// Throws InputError if there is earlier work with another input or other settings.
  JobProgress run(const Work& work) const;

  const Table& input() const { return input_; }
  const std::filesystem::path& output() const { return output_; }

 private:
  struct Survey {
    std::size_t rows = 0;
    std::string hash;
  };

  Survey survey(const std::function<void(const Row&)>& check) const;

  Table input_;
  std::filesystem::path output_;
  JobOptions options_;
  std::optional<Survey> survey_;  // Unset for a pipe, which can be read only once.
};

struct EmbedFileOptions {
  EmbedOptions embedding{};  ///< Its progress callback is not used; the job has one.
  bool chunks = false;
};

/// Writes a .npy file, with NAME.json beside it for VectorIndex, or else JSON Lines.
JobProgress embed_file(const TextEmbedding& model, const FileJob& job,
                       const EmbedFileOptions& options = {});

/// Throws InputError unless `embed_file` writes files of this name.
void check_vector_output(const std::filesystem::path& path);

}  // namespace mpnet
