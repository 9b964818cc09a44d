#pragma once

#include "backends/cuda/module/kernels.h"
#include "backends/cuda/module/lane.h"

namespace mpnet::cuda {

/// One layer's product in cuBLASLt, with sums in float32.
///
/// It keeps one algorithm for every number of rows, and none that splits the sums, so that a row's
/// bits do not depend on its batch.
class Product {
 public:
  /// The weights are outputs × inputs. The results have the type of the bias, which may be null.
  Product(cublasLtHandle_t library, Shape shape, Values weights, Values bias);

  std::size_t outputs() const { return shape_.rows; }
  DType operand_type() const { return weights_.type; }
  DType result_type() const { return result_type_; }

  /// out (rows × outputs) = x (rows × inputs) × the transpose of the weights + the bias
  void run(const void* x, std::size_t rows, void* out, const Lane& lane) const;

 private:
  using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

  static Layout layout_of(std::size_t rows, std::size_t columns, DType type);

  cublasLtMatmulAlgo_t best_for(std::size_t rows) const;

  cublasLtHandle_t library_;
  Shape shape_;
  Values weights_;
  DType result_type_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> description_;
  Layout of_weights_;
  cublasLtMatmulAlgo_t algorithm_{};
};

}  // namespace mpnet::cuda
