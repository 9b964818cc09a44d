#include "runtime/engine.h"

#include "backends/cpu/cpu_ops.h"
#include "backends/reference/reference_ops.h"
#include "base/environment.h"
#include "base/fail.h"
#include "base/integers.h"

namespace mpnet {
namespace {

// Enough to pay for a trip through the weights. Larger batches fall out of the cache.
constexpr std::size_t kTokenBudget = 384;

}  // namespace

std::unique_ptr<ThreadPool> make_pool(const Settings& settings, std::size_t most) {
  if (most <= 1) return std::make_unique<ThreadPool>(1, settings.check_interrupt);
  const std::size_t threads = settings.threads ? *settings.threads : default_thread_count();
  return std::make_unique<ThreadPool>(std::min(threads, most), settings.check_interrupt);
}

Engine::Engine(const Settings& settings, Use use)
    : pool_(make_pool(settings)),
      compute_type_(settings.compute_type),
      use_(use),
      token_budget_(settings.batch_size.value_or(kTokenBudget)) {
  if (token_budget_ == 0) fail<InputError>("the batch size is 0, but must be at least 1 token");
  if (use == Use::training && settings.device != "cpu")
    fail<InputError>("training runs on device 'cpu', not on '{}'", settings.device);
  if (use == Use::training && compute_type_ == ComputeType::int8)
    fail<InputError>("int8 is too coarse for gradients; train in int16 or float32");
  if (settings.device == "reference") {
    ops_ = make_reference_ops();
    compute_type_ = ComputeType::float32;
    return;
  }
  if (settings.device != "cpu") {
    fail<InputError>("there is no back end for device '{}'; this version runs on 'cpu'",
                     settings.device);
  }
  const InstructionSet isa = default_instruction_set();
  const cpu::KernelSet kernels = cpu::kernel_set(isa);
  ops_ = make_cpu_ops(kernels, *pool_);
  if (use == Use::training) training_ops_ = make_cpu_training_ops(kernels, *pool_);
  instruction_set_ = to_string(isa);
  if (compute_type_ == ComputeType::automatic) {
    compute_type_ =
        kernels.int16_is_fast && use != Use::tokens ? ComputeType::int16 : ComputeType::float32;
  }
  int8_is_coarse_ = kernels.i8->right_scale_limit != nullptr;
}

Arithmetic Engine::arithmetic_of_layer(std::size_t layer, std::size_t layers) const {
  if (compute_type_ == ComputeType::int8) {
    // Kernels that must limit their scales lose about half a bit. On most texts the last layers'
    // errors count the most, so keeping a sixth of them in int16 wins that back.
    return int8_is_coarse_ && layer >= layers - layers / 6 ? Arithmetic::int16 : Arithmetic::int8;
  }
  if (compute_type_ != ComputeType::int16) return Arithmetic::float32;
  if (use_ == Use::training) return Arithmetic::int16;
  // The first layers decide which tokens become attention sinks. Where that is a close call, their
  // errors grow several hundredfold.
  return use_ != Use::embeddings || layer < divide_up(layers, 3) ? Arithmetic::fine_int16
                                                                 : Arithmetic::int16;
}

}  // namespace mpnet
