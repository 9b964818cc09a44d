#pragma once

// CUDA's errors as exceptions, and its handles as owners.

#include <cublasLt.h>
#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

namespace mpnet::cuda {

/// Throws DeviceMemoryError or Error.
void check(cudaError_t status);
void check(cublasStatus_t status);

/// False in a child that was forked after CUDA's first use, where no call of it is safe.
bool is_first_process();

template <auto kDestroy>
struct Destroy {
  template <class T>
  void operator()(T* handle) const {
    if (is_first_process()) kDestroy(handle);
  }
};

template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<kDestroy>>;

/// For a function that writes a new handle through its first parameter.
template <class Owner, class Status, class Handle, class... Parameters, class... Arguments>
Owner make(Status (*create)(Handle*, Parameters...), Arguments... arguments) {
  Handle handle{};
  check(create(&handle, arguments...));
  return Owner(handle);
}

using DeviceMemory = Owned<void*, cudaFree>;

inline DeviceMemory allocate_lasting(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return DeviceMemory(memory);
}

}  // namespace mpnet::cuda
