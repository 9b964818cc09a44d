#include "runtime/probe.h"

#include <cmath>

#include "backends/cpu/cpu_ops.h"
#include "base/fail.h"
#include "base/random.h"
#include "model/encoder.h"

namespace mpnet {
namespace {

// Its heads are as deep as the published models', so it takes the same kernels.
const MPNetConfig kModel{.vocab_size = 50,
                         .hidden_size = 128,
                         .num_hidden_layers = 1,
                         .num_attention_heads = 2,
                         .intermediate_size = 96,
                         .max_position_embeddings = 100};

TokenBatch batch_of(std::initializer_list<std::size_t> lengths, std::uint64_t key) {
  TokenBatch batch;
  Random random(key);
  for (const std::size_t length : lengths) {
    std::vector<std::int32_t> ids(length);
    for (std::int32_t& id : ids)
      id = static_cast<std::int32_t>(2 + random.below(kModel.vocab_size - 2));
    batch.append(ids);
  }
  return batch;
}

// A batch that crosses the edges of tiles, and a query often enough to be recorded and replayed.
std::vector<float> results_on(const Ops& ops, Arithmetic arithmetic, ThreadPool& pool) {
  constexpr float kBiasGain = 20;  // For a bias that decides as much as the published ones.
  Parameters parameters({"the probe", {}}, Initialization{.deviation = 0.1},
                        [](const std::string& name, const Shape&, const Tensor& values) {
                          if (!name.contains("attention_bias")) return Tensor();
                          for (float& value : std::span(values.row(0), values.size()))
                            value *= kBiasGain;
                          return values;
                        });
  const Encoder encoder(kModel, parameters, ops, [&](std::size_t) { return arithmetic; }, pool);
  std::vector<float> results;
  const auto keep = [&](const Tensor& x) {
    results.resize(results.size() + x.size());
    ops.download(x, std::span(results).last(x.size()));
  };
  constexpr Pooling kMean[] = {Pooling::mean};
  for (const TokenBatch& batch :
       {batch_of({3, 70}, 0), batch_of({9}, 1), batch_of({9}, 2), batch_of({9}, 3)}) {
    const Tensor tokens = encoder.forward(batch);
    keep(tokens);
    keep(ops.normalize(ops.pool(tokens, batch.sequences, kMean, 0)));
  }
  return results;
}

}  // namespace

void require_agreement_with_cpu(const Ops& ops, Arithmetic arithmetic, std::string_view device) {
  // The results are near 1 in size. These are at least ten times what rounding gives.
  const double allowed = arithmetic == Arithmetic::float32   ? 1e-4
                         : arithmetic == Arithmetic::float16 ? 0.02
                                                             : 0.15;
  ThreadPool alone(1);
  const std::vector<float> wanted = results_on(
      *make_cpu_ops(cpu::kernel_set(default_instruction_set()), alone), Arithmetic::float32, alone);
  const std::vector<float> given = results_on(ops, arithmetic, alone);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (std::abs(given[i] - wanted[i]) <= allowed) continue;
    fail<Error>(
        "device '{}' is refused, because it disagrees with the CPU on a small model: it gives {} "
        "for {}",
        device, given[i], wanted[i]);
  }
}

}  // namespace mpnet
