#pragma once

#include "backends/cuda/module/lane.h"
#include "base/tensor.h"

namespace mpnet::cuda {

/// One layer's product in cuBLASLt, with sums and results in float32.
///
/// It keeps one algorithm for every number of rows, and none that splits the sums, so that a row's
/// bits do not depend on its batch.
class Product {
 public:
  Product(cublasLtHandle_t library, std::size_t inputs, std::size_t outputs, DType type);

  /// out (rows × outputs) = x (rows × inputs) × the transpose of weights (outputs × inputs)
  void run(const void* x, std::size_t rows, const void* weights, float* out,
           const Lane& lane) const;

 private:
  using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

  static Layout layout_of(std::size_t rows, std::size_t columns, DType type);

  cublasLtHandle_t library_;
  std::size_t inputs_;
  std::size_t outputs_;
  DType type_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> description_;
  Layout weights_;
  cublasLtMatmulAlgo_t algorithm_{};
};

}  // namespace mpnet::cuda
