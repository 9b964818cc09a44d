#include "runtime/engine.h"

#include <charconv>

#include "backends/cpu/cpu_ops.h"
#include "backends/cuda/module.h"
#include "backends/reference/reference_ops.h"
#include "base/environment.h"
#include "base/fail.h"
#include "base/integers.h"
#include "runtime/probe.h"

namespace mpnet {
namespace {

// Enough to pay for a trip through the weights. Larger batches fall out of the cache.
constexpr std::size_t kTokenBudget = 384;

// Enough to fill a GPU. While one batch computes, another is copied in and a third out.
constexpr std::size_t kGpuTokenBudget = 8192;
constexpr std::size_t kGpuLanes = 3;

int gpu_index(std::string_view device) {
  constexpr std::string_view kPrefix = "cuda:";
  if (device == "cuda") return 0;
  int index = -1;
  const char* const end = device.data() + device.size();
  if (device.starts_with(kPrefix) &&
      std::from_chars(device.data() + kPrefix.size(), end, index).ptr == end && index >= 0)
    return index;
  fail<InputError>("there is no back end for device '{}'; it may be 'cpu', 'cuda' or 'cuda:N'",
                   device);
}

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
      token_budget_(
          std::make_unique<std::atomic<std::size_t>>(settings.batch_size.value_or(kTokenBudget))),
      lanes_(pool_->size()) {
  if (token_budget() == 0) fail<InputError>("the batch size is 0, but must be at least 1 token");
  if (use == Use::training && settings.device != "cpu")
    fail<InputError>("training runs on device 'cpu', not on '{}'", settings.device);
  if (use == Use::training && compute_type_ == ComputeType::int8)
    fail<InputError>("int8 is too coarse for gradients; train in int16 or float32");
  if (settings.device == "reference") {
    ops_ = make_reference_ops();
    compute_type_ = ComputeType::float32;
  } else if (settings.device == "cpu") {
    open_cpu();
  } else {
    open_gpu(settings);
  }
}

void Engine::open_gpu(const Settings& settings) {
  const int index = gpu_index(settings.device);
  if (compute_type_ == ComputeType::automatic) compute_type_ = ComputeType::float16;
  if (compute_type_ == ComputeType::int16 || compute_type_ == ComputeType::int8)
    fail<InputError>("{} is for the CPU; a GPU takes float16, bfloat16 or float32",
                     to_string(compute_type_));
  const DType type = compute_type_ == ComputeType::float32   ? DType::f32
                     : compute_type_ == ComputeType::float16 ? DType::f16
                                                             : DType::bf16;
  ops_ = cuda::open(cuda::find_module(), index, type);
  instruction_set_ = "cuda";
  *token_budget_ = settings.batch_size.value_or(kGpuTokenBudget);
  lanes_ = std::min(lanes_, kGpuLanes);
  require_agreement_with_cpu(*ops_, arithmetic_of_layer(0, 1), settings.device);
}

void Engine::open_cpu() {
  if (compute_type_ == ComputeType::float16 || compute_type_ == ComputeType::bfloat16)
    fail<InputError>("{} is for a GPU; the CPU takes int16, int8 or float32",
                     to_string(compute_type_));
  const InstructionSet isa = default_instruction_set();
  const cpu::KernelSet kernels = cpu::kernel_set(isa);
  ops_ = make_cpu_ops(kernels, *pool_);
  if (use_ == Use::training) training_ops_ = make_cpu_training_ops(kernels, *pool_);
  instruction_set_ = to_string(isa);
  if (compute_type_ == ComputeType::automatic) {
    compute_type_ =
        kernels.int16_is_fast && use_ != Use::tokens ? ComputeType::int16 : ComputeType::float32;
  }
  int8_is_coarse_ = kernels.i8->right_scale_limit != nullptr;
}

Arithmetic Engine::arithmetic_of_layer(std::size_t layer, std::size_t layers) const {
  if (compute_type_ == ComputeType::float16) return Arithmetic::float16;
  if (compute_type_ == ComputeType::bfloat16) return Arithmetic::bfloat16;
  if (compute_type_ == ComputeType::int8) {
    // Kernels that must limit their scales lose about half a bit. On most texts the last layers'
    // errors count the most, so keeping a sixth of them in int16 wins that back.
    return int8_is_coarse_ && layer >= layers - layers / 6 ? Arithmetic::int16 : Arithmetic::int8;
  }
  if (compute_type_ != ComputeType::int16) return Arithmetic::float32;
  if (use_ == Use::training) return Arithmetic::int16;
  // The first layers decide which tokens become attention sinks. Where that is a close call, their
  // errors grow several hundredfold.
  return use_ != Use::embeddings || layer < divide_up(5 * layers, 12) ? Arithmetic::fine_int16
                                                                      : Arithmetic::int16;
}

Arithmetic Engine::arithmetic_of_logits() const {
  const bool integers = compute_type_ == ComputeType::int16 || compute_type_ == ComputeType::int8;
  return integers ? Arithmetic::fine_int16 : arithmetic_of_layer(0, 1);
}

std::string_view Engine::cause_of_overflow() const {
  return compute_type_ == ComputeType::float16
             ? "a value overflows float16; give the compute type bfloat16 or float32"
             : "the model's weights make the arithmetic overflow";
}

void Engine::shrink_budget_below(std::size_t tokens) const {
  *token_budget_ = std::clamp<std::size_t>(tokens / 2, 1, token_budget());
}

}  // namespace mpnet
