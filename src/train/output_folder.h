#pragma once

#include <map>
#include <optional>

#include "io/weights.h"
#include "mpnet/trainer.h"

namespace mpnet {

/// How far a run has come, and with what.
struct RunState {
  std::map<std::string, std::string> settings{};  ///< All that the result depends on.
  std::size_t step = 0;                           ///< Those that are done.
  std::size_t evaluated_step = 0;
  std::optional<TrainedModel> best{};
  std::size_t log_size = 0;
  bool diverged = false;  ///< A later step was not finite.
};

/// The folder that a run writes to. Until the run ends, its state and its models are in a
/// subfolder, and a kill at any moment leaves the last saved state whole. One run at a time may
/// hold it.
class OutputFolder {
 public:
  /// Throws what the constructor would for a model that is in the way, but writes nothing.
  static void check(const std::filesystem::path& folder, bool overwrite);

  /// If a run was killed as it moved its model into place, this first completes that. The log
  /// and chart of a model that is to be replaced move to another subfolder until it is.
  OutputFolder(std::filesystem::path folder, bool overwrite, bool restart);
  /// Removes the subfolder unless it holds saved work.
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  const std::optional<RunState>& saved() const { return saved_; }
  Weights saved_tensors() const;

  void save(const RunState& state, const Weights& tensors);
  void mark_diverged();

  /// For appending and reading. It stays until the run ends, or one with another `identity` starts.
  File teacher_outputs(const std::string& identity) const;

  /// Where the model of a step goes.
  std::filesystem::path model_at(std::size_t step) const;
  /// Removes all that neither the saved state nor this step's model needs.
  void sweep(std::optional<std::size_t> kept_model = {}) const;

  /// Moves a step's model into the folder, in place of any other, and drops the state.
  void publish(std::size_t step);

 private:
  std::filesystem::path tensors_at(std::size_t step) const;
  void complete_publishing(std::size_t step, const std::vector<std::string>& names);

  std::filesystem::path folder_;
  std::filesystem::path work_;
  File lock_;
  std::optional<RunState> saved_;
};

}  // namespace mpnet
