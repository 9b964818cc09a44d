#pragma once

#include <functional>
#include <span>
#include <vector>

#include "mpnet/matrix.h"
#include "mpnet/progress.h"
#include "mpnet/text_model.h"
#include "mpnet/vectors.h"
#include "tasks/text_network.h"

namespace mpnet {

/// What one input needs of the network, and what becomes of the result.
struct Plan {
  struct Window {
    std::vector<std::int32_t> ids;
    std::vector<std::size_t> rows;  ///< The tokens whose logits are wanted.
  };

  /// Adds the encoding as a window, for the logits of its first token.
  void add_whole(Encoding encoding);

  std::vector<Window> windows{};
  bool truncated = false;

  // A plan has one of these. Rows are counted on through its windows.
  /// Takes each row's logits as they come, on several threads at once.
  std::function<void(std::size_t row, std::span<const float> logits)> take{};
  /// Takes them all together.
  std::function<void(Matrix& logits)> finish{};
};

/// Adds the window's ids to a batch, and its rows' places in that batch to `rows`.
void append_window(const Plan::Window& window, TokenBatch& batch, std::vector<std::size_t>& rows);

/// Throws InputError if the input was cut, and the model's settings forbid that.
InputSize size_of(const TextNetwork& model, const Plan& plan);

/// Plans `count` inputs and runs them, on all the engine's threads. An InputError gets the `noun`
/// and the input's number before it.
void run_plans(const TextNetwork& model, std::size_t count, std::string_view noun,
               FunctionRef<Plan(std::size_t)> plan, const ProgressCallback& on_progress);

}  // namespace mpnet
