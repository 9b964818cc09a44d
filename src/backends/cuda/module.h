#pragma once

// The CUDA back end is a module of its own, so that a program that never asks for a GPU needs none
// of CUDA's libraries.

#include <filesystem>
#include <memory>

#include "ops/ops.h"

namespace mpnet::cuda {

/// The module's one symbol. It passes C++ objects, so the module must be of the library's version.
using Entry = Ops*(const char* version, int device, DType type);
inline constexpr const char* kEntry = "mpnet_cuda_open";

/// MPNET_CUDA_MODULE, or else the one that was built or installed with this library.
std::filesystem::path find_module();

/// Operations whose products take `type`. Throws Error, saying what is missing, unless the module,
/// the driver and the device are all usable.
std::unique_ptr<Ops> open(const std::filesystem::path& module, int device, DType type);

}  // namespace mpnet::cuda
