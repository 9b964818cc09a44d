#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/file.h"
#include "mpnet/jobs.h"

namespace mpnet {

/// How far a job has come, and with what.
struct JobState {
  std::map<std::string, std::string> settings;
  std::string input_hash{};  ///< Of all the rows, or empty if they came from a pipe.
  std::string rows_hash{};   ///< Of those that are done.
  JobProgress progress{};
  std::vector<std::size_t> sizes{};  ///< Of each output. Anything beyond is not yet safe.
};

/// The files of a job that is not complete. One process at a time may hold them.
class PartialOutput {
 public:
  /// Every name that a job with this output may write.
  static std::vector<std::filesystem::path> names_for(const std::filesystem::path& output,
                                                      std::span<const std::string> suffixes);

  PartialOutput(const std::filesystem::path& output, std::span<const std::string> suffixes);
  /// Removes the files unless they hold saved work.
  ~PartialOutput();
  PartialOutput(const PartialOutput&) = delete;
  PartialOutput& operator=(const PartialOutput&) = delete;

  /// Nothing if there is no work to carry on. Throws InputError if it cannot be read.
  std::optional<JobState> saved_state() const;

  /// Cuts the files back to these sizes, or fills them up with zeros.
  void start_at(std::span<const std::size_t> sizes);
  void forget();

  /// Also moves on the state's sizes.
  void append(std::span<const std::string> bytes, JobState& state);
  void save(const JobState& state);

  std::filesystem::path draft(std::size_t i = 0) const;
  void publish(const Work::Ending& ending);

 private:
  const std::filesystem::path& target() const { return targets_[0]; }
  std::filesystem::path state_path() const;
  void sync();

  std::vector<std::filesystem::path> targets_;
  std::vector<File> files_;
  bool unsound_ = false;
  bool published_ = false;
};

}  // namespace mpnet
