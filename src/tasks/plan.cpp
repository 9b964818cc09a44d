#include "tasks/plan.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

#include "base/fail.h"
#include "runtime/batching.h"

namespace mpnet {
namespace {

// Inputs are planned until they have about this many tokens, so that memory does not grow with the
// call.
constexpr std::size_t kGroupTokens = 1 << 18;

// A vocabulary's logits are made for a few rows at a time.
constexpr std::size_t kMostLogits = 8 << 20;

struct Input {
  Plan plan;
  Matrix logits;
  std::atomic<std::size_t> windows_left = 0;
};

struct Part {
  Input* input;
  const Plan::Window* window;
  std::size_t first_row;
};

class Runner {
 public:
  Runner(const Network& network, std::size_t total, const ProgressCallback& on_progress)
      : network_(network), on_progress_(on_progress), progress_{.total = total} {}

  void run(std::deque<Input>& inputs) {
    std::vector<Part> parts;
    std::vector<std::size_t> lengths;
    for (Input& input : inputs) {
      std::size_t rows = 0;
      for (const Plan::Window& window : input.plan.windows) {
        parts.push_back({&input, &window, rows});
        lengths.push_back(window.ids.size());
        rows += window.rows.size();
      }
      if (input.plan.finish) input.logits = Matrix(rows, network_.head_layers().outputs());
      input.windows_left = input.plan.windows.size();
      if (input.plan.windows.empty()) report(complete(input));
    }
    for_each_batch(network_.engine(), lengths, [&](std::size_t begin, std::size_t end) {
      run_batch(std::span(parts).subspan(begin, end - begin));
    });
  }

 private:
  void run_batch(std::span<const Part> parts) {
    TokenBatch batch;
    std::vector<std::size_t> rows;
    std::vector<std::pair<Input*, std::size_t>> destinations;
    for (const Part& part : parts) {
      for (std::size_t i = 0; i < part.window->rows.size(); ++i)
        destinations.emplace_back(part.input, part.first_row + i);
      append_window(*part.window, batch, rows);
    }
    const Tensor x = network_.encoder().forward(batch, {.rows = rows});

    const HeadLayers& head = network_.head_layers();
    const std::size_t together = std::max<std::size_t>(1, kMostLogits / head.outputs());
    for (std::size_t first = 0; first < rows.size(); first += together) {
      const Tensor logits =
          network_.to_host(head.forward(x.slice(first, std::min(together, rows.size() - first))));
      for (std::size_t r = 0; r < logits.rows(); ++r) {
        const auto [input, row] = destinations[first + r];
        if (input->plan.take) input->plan.take(row, {logits.row(r), logits.columns()});
        if (input->plan.finish) logits.copy_row(r, input->logits.row(row).data());
      }
    }

    Progress done{.tokens = batch.ids.size()};
    for (const Part& part : parts) {
      if (--part.input->windows_left > 0) continue;
      const Progress one = complete(*part.input);
      done.texts += one.texts;
      done.truncated += one.truncated;
    }
    report(done);
  }

  static Progress complete(Input& input) {
    if (input.plan.finish) input.plan.finish(input.logits);
    return {.texts = 1, .truncated = input.plan.truncated ? 1U : 0U};
  }

  void report(const Progress& more) {
    if (!on_progress_) return;
    const std::lock_guard lock(mutex_);
    progress_.texts += more.texts;
    progress_.tokens += more.tokens;
    progress_.truncated += more.truncated;
    on_progress_(progress_);
  }

  const Network& network_;
  const ProgressCallback& on_progress_;
  std::mutex mutex_;
  Progress progress_;
};

}  // namespace

void Plan::add_whole(Encoding encoding) {
  truncated |= encoding.truncated;
  windows.push_back({std::move(encoding.ids), {0}});
}

void append_window(const Plan::Window& window, TokenBatch& batch, std::vector<std::size_t>& rows) {
  for (const std::size_t row : window.rows) rows.push_back(batch.ids.size() + row);
  batch.append(window.ids);
}

InputSize size_of(const TextNetwork& model, const Plan& plan) {
  if (plan.truncated) require_truncation_allowed(model.settings.overflow, model.max_length);
  InputSize size{.scored = 0, .truncated = plan.truncated};
  for (const Plan::Window& window : plan.windows) {
    size.tokens += window.ids.size();
    size.scored += window.rows.size();
  }
  return size;
}

void run_plans(const TextNetwork& model, std::size_t count, std::string_view noun,
               FunctionRef<Plan(std::size_t)> plan, const ProgressCallback& on_progress) {
  Runner runner(model.network, count, on_progress);
  ThreadPool& pool = model.network.engine().pool();
  for (std::size_t first = 0; first < count;) {
    std::deque<Input> inputs;
    for (std::atomic<std::size_t> tokens = 0;
         tokens < kGroupTokens && first + inputs.size() < count;) {
      const std::size_t planned = inputs.size();
      inputs.resize(std::min(count - first, planned + 2 * pool.size()));
      pool.for_ranges(inputs.size() - planned, 1, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = planned + begin; i < planned + end; ++i) {
          naming_input(noun, first + i, [&] {
            inputs[i].plan = plan(first + i);
            tokens += size_of(model, inputs[i].plan).tokens;
          });
        }
      });
    }
    runner.run(inputs);
    first += inputs.size();
  }
}

}  // namespace mpnet
