#pragma once

#include <optional>

#include "backends/cuda/module/kernels.h"
#include "backends/cuda/module/lane.h"

namespace mpnet::cuda {

/// A GPU, and tensors in its memory.
class Device {
 public:
  /// Throws Error unless there is such a device, and it is new enough.
  explicit Device(int index);

  Lane& lane() const { return Lane::on(index_); }
  cudaStream_t stream() const { return lane().stream(); }
  cublasLtHandle_t products() const { return products_.get(); }

  /// Uninitialised, for any thread.
  Tensor lasting(Shape shape, DType type) const;
  /// Uninitialised, for the calling thread. With a `copy` type it also has room for the same values
  /// in that type, which whoever writes it must fill too.
  Tensor temporary(Shape shape, DType type, std::optional<DType> copy = {}) const;

  /// Throws for a tensor that is in main memory. An empty one gives null.
  static Values values_of(const Tensor& x);
  static float* floats_of(const Tensor& x) { return static_cast<float*>(values_of(x).data); }
  /// Empty unless it was made with one.
  static Tensor copy_of(const Tensor& x);

  /// `x` itself, its copy, or else a conversion.
  Tensor as(DType type, const Tensor& x) const;

  /// Copies a tensor in main memory, of any type, into `to`, which is of any other.
  void fill(const Tensor& to, const Tensor& host) const;

  /// A temporary copy of some of the host's values, or null if there are none.
  template <class T>
  std::shared_ptr<const T> staged(std::span<const T> host) const {
    if (host.empty()) return nullptr;
    const std::shared_ptr<std::byte> memory = lane().allocate(pool_.get(), host.size_bytes());
    lane().copy_in(std::as_bytes(host), memory.get());
    return std::reinterpret_pointer_cast<const T>(memory);
  }

 private:
  int index_;
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  Owned<cublasLtHandle_t, cublasLtDestroy> products_;
};

inline Shape shape_of(const Tensor& x) { return {x.rows(), x.columns()}; }

}  // namespace mpnet::cuda
