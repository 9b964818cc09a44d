#include <cstdlib>

#include "../backends.h"
#include "backends/cuda/module.h"
#include "mirrored_ops.h"

namespace mpnet::testing {

// With MPNET_TEST_GPU the tests run on the real module, and fail if it finds no device.
std::vector<Backend> gpu_backends() {
  const bool real = std::getenv("MPNET_TEST_GPU") != nullptr;
  std::vector<Backend> backends;
  for (const auto& [name, arithmetic, type] :
       {std::tuple{"float32", Arithmetic::float32, DType::f32},
        {"float16", Arithmetic::float16, DType::f16},
        {"bfloat16", Arithmetic::bfloat16, DType::bf16}}) {
    backends.push_back({name, {}, arithmetic, [real, type = type] {
                          return std::make_unique<MirroredOps>(
                              cuda::open(real ? cuda::find_module() : MPNET_STAND_IN, 0, type));
                        }});
  }
  return backends;
}

}  // namespace mpnet::testing
