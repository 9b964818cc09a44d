#pragma once

#include <array>

#include "batcher.h"
#include "http.h"
#include "server.h"

namespace mpnet::server {

/// What a request asks of the model, whichever API it came by.
struct Work {
  Operation operation{};
  std::vector<Input> inputs{};  ///< None, if the route needs no computing.
  bool truncate = true;         ///< Whether an input that is too long may be cut.
};

struct Outcome {
  std::exception_ptr error{};  ///< If set, there is nothing else.
  std::vector<Output> outputs{};
  std::size_t characters = 0;
  std::size_t tokens = 0;
  std::size_t truncated = 0;
  Clock::duration tokenizing{};
  Clock::duration queueing{};
  Clock::duration computing{};
};

/// Admits work, and shares the model among it.
class Service {
 public:
  Service(const TextModel& model, const Options& options, Metrics& metrics);

  /// Checks every input, or throws. Then calls `finish` on another thread, unless the exchange is
  /// abandoned. The texts must last until `finish` is destroyed.
  void submit(Work work, const std::shared_ptr<Exchange>& exchange,
              std::function<void(Outcome)> finish);

  static BatchLimit batch_limit(const TextModel& model, const Options& options);

 private:
  InputSize measure(const Work& work, std::size_t index) const;
  void require_room(std::size_t tokens);
  Batcher& lane_for(std::size_t largest_input);

  const TextModel& model_;
  const Options& options_;
  Metrics& metrics_;
  const BatchLimit limit_;
  // One input of many windows cannot be stopped midway. So inputs of very different sizes go to
  // different lanes, whose threads the system interleaves.
  std::array<Batcher, 3> lanes_;
};

}  // namespace mpnet::server
