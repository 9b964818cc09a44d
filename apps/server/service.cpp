#include "service.h"

#include <mpnet/error.h>

#include <algorithm>

namespace mpnet::server {
namespace {

// The first text is read once with each of the others.
std::size_t bytes_read(const Input& input) {
  std::size_t bytes = input.size() == 1 ? input[0].size() : 0;
  for (const std::string_view text : std::span(input).subspan(1))
    bytes += input[0].size() + text.size();
  return bytes;
}

std::size_t characters_in(const Input& input) {
  std::size_t count = 0;
  for (const std::string_view text : input)
    count += std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  return count;
}

}  // namespace

// Larger batches than the model's own would be no faster, and would keep a query waiting.
BatchLimit Service::batch_limit(const TextModel& model, const Options& options) {
  return {std::min(model.batch_tokens(), options.max_batch_tokens.value_or(SIZE_MAX)),
          options.max_batch_requests.value_or(SIZE_MAX)};
}

Service::Service(const TextModel& model, const Options& options, Metrics& metrics)
    : model_(model),
      options_(options),
      metrics_(metrics),
      limit_(batch_limit(model, options)),
      lanes_{Batcher(limit_, metrics), Batcher(limit_, metrics), Batcher(limit_, metrics)} {}

Batcher& Service::lane_for(std::size_t largest_input) {
  constexpr std::size_t kBatchesInAnArticle = 16;
  const std::size_t batch = std::max(limit_.tokens, model_.max_length());
  return lanes_[largest_input <= batch ? 0 : largest_input / kBatchesInAnArticle <= batch ? 1 : 2];
}

InputSize Service::measure(const Work& work, std::size_t index) const {
  try {
    const InputSize size = work.operation.measure(work.inputs[index]);
    if (size.truncated && !work.truncate) {
      throw InputError(
          fmt::format("it is too long for the limit of {} tokens (--max-length); shorten it, or "
                      "send `truncate` as true",
                      model_.max_length()));
    }
    return size;
  } catch (const InputError& error) {
    throw Refusal(Fault::invalid, "the input at index {}: {}", index, error.what());
  }
}

// What fits in one batch is always let in, so that corpora cannot shut out a query.
void Service::require_room(std::size_t tokens) {
  if (tokens <= limit_.tokens) return;
  std::size_t queued = 0;
  for (Batcher& lane : lanes_) queued += lane.queued_tokens();
  if (queued < options_.max_queue_tokens) return;
  throw Refusal(Fault::overloaded,
                "the queue holds its limit of {} tokens (--max-queue-tokens); try again",
                options_.max_queue_tokens);
}

void Service::submit(Work work, const std::shared_ptr<Exchange>& exchange,
                     std::function<void(Outcome)> finish) {
  const Clock::time_point start = Clock::now();
  const Operation& operation = work.operation;
  std::size_t bytes = 0;
  for (const Input& input : work.inputs) bytes += bytes_read(input);
  exchange->memory.add(bytes * operation.bytes_per_byte);

  Outcome outcome;
  std::vector<std::size_t> tokens;
  std::size_t scored = 0;
  for (std::size_t i = 0; i < work.inputs.size(); ++i) {
    if (exchange->abandoned) return;
    const InputSize size = measure(work, i);
    tokens.push_back(size.tokens);
    scored += size.scored;
    outcome.tokens += size.tokens;
    outcome.truncated += size.truncated ? 1 : 0;
    outcome.characters += characters_in(work.inputs[i]);
  }
  exchange->memory.add(outcome.tokens * operation.bytes_per_token +
                       scored * operation.bytes_per_scored);
  require_room(outcome.tokens);
  for (const std::size_t count : tokens)
    metrics_.observe("te_request_input_length", static_cast<double>(count));

  const Clock::time_point queued = Clock::now();
  outcome.tokenizing = queued - start;
  const auto conclude = [outcome, queued, finish = std::move(finish)](Job& job) mutable {
    outcome.error = job.error;
    outcome.outputs = std::move(job.outputs);
    outcome.computing = job.computing;
    outcome.queueing = Clock::now() - queued - job.computing;
    finish(std::move(outcome));
  };
  Batcher& lane = lane_for(std::ranges::max(tokens));
  lane.submit(std::make_shared<Job>(
      Job{std::move(work.operation), std::move(work.inputs), std::move(tokens),
          [exchange] { return exchange->abandoned.load(); }, conclude}));
}

}  // namespace mpnet::server
