#pragma once

#include <array>
#include <chrono>
#include <nlohmann/json_fwd.hpp>

#include "io/file.h"
#include "mpnet/trainer.h"
#include "train/curves.h"

namespace mpnet {

/// A run's log, in JSON Lines, and the chart of it.
class History {
 public:
  /// Keeps the first `size` bytes of the folder's log, which are what a resumed state had seen.
  History(const std::filesystem::path& folder, std::size_t size, std::size_t steps);

  void add(const TrainingStep& step);
  void add(const TrainedModel& model, const Evaluation& evaluation);

  std::size_t size() const { return size_; }

  /// Adding does this now and then.
  void draw();

 private:
  void write(const nlohmann::ordered_json& line);
  void plot(const nlohmann::ordered_json& line);

  std::filesystem::path chart_;
  File log_;
  std::size_t size_ = 0;
  std::size_t steps_;
  std::array<Curve, 2> curves_{{{"training loss"}, {""}}};
  std::chrono::steady_clock::time_point drawn_ = std::chrono::steady_clock::now();
};

}  // namespace mpnet
