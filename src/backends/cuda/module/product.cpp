#include "backends/cuda/module/product.h"

#include <numeric>

#include "base/fail.h"

namespace mpnet::cuda {

// cuBLAS is column-major, so to it each of our matrices is its own transpose: outᵀ = (Wᵀ)ᵀ xᵀ.
Product::Layout Product::layout_of(std::size_t rows, std::size_t columns, DType type) {
  const cudaDataType own = type == DType::f32   ? CUDA_R_32F
                           : type == DType::f16 ? CUDA_R_16F
                                                : CUDA_R_16BF;
  return make<Layout>(cublasLtMatrixLayoutCreate, own, columns, rows,
                      static_cast<std::int64_t>(columns));
}

Product::Product(cublasLtHandle_t library, Shape shape, Values weights, Values bias)
    : library_(library),
      shape_(shape),
      weights_(weights),
      result_type_(bias.type),
      description_(
          make<decltype(description_)>(cublasLtMatmulDescCreate, CUBLAS_COMPUTE_32F, CUDA_R_32F)),
      of_weights_(layout_of(shape.rows, shape.columns, weights.type)) {
  constexpr std::size_t kUsualRows = 8192;
  const auto set = [&](cublasLtMatmulDescAttributes_t name, auto value) {
    check(cublasLtMatmulDescSetAttribute(description_.get(), name, static_cast<const void*>(&value),
                                         sizeof value));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  if (bias.data != nullptr) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.data);
  }
  algorithm_ = best_for(kUsualRows);
}

cublasLtMatmulAlgo_t Product::best_for(std::size_t rows) const {
  constexpr std::size_t kAllocationAlignment = 256;
  const auto wishes = make<Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy>>(
      cublasLtMatmulPreferenceCreate);
  const auto wish = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    check(cublasLtMatmulPreferenceSetAttribute(wishes.get(), name, &value, sizeof value));
  };
  wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{Lane::kWorkspaceBytes});
  wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_NONE});
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,  // The input may be a slice, from any row.
       static_cast<std::uint32_t>(
           std::gcd(kAllocationAlignment, shape_.columns * size_of(weights_.type))));

  const Layout x = layout_of(rows, shape_.columns, weights_.type);
  const Layout out = layout_of(rows, shape_.rows, result_type_);
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  check(cublasLtMatmulAlgoGetHeuristic(library_, description_.get(), of_weights_.get(), x.get(),
                                       out.get(), out.get(), wishes.get(), 1, &best, &found));
  if (found == 0)
    fail<Error>("cuBLASLt has no product for a layer of {} × {} in this compute type", shape_.rows,
                shape_.columns);
  return best.algo;
}

void Product::run(const void* x, std::size_t rows, void* out, const Lane& lane) const {
  constexpr float kOne = 1;
  constexpr float kZero = 0;
  if (rows == 0) return;
  const Layout of_x = layout_of(rows, shape_.columns, weights_.type);
  const Layout of_out = layout_of(rows, shape_.rows, result_type_);
  check(cublasLtMatmul(library_, description_.get(), &kOne, weights_.data, of_weights_.get(), x,
                       of_x.get(), &kZero, out, of_out.get(), out, of_out.get(), &algorithm_,
                       lane.workspace(), Lane::kWorkspaceBytes, lane.stream()));
}

}  // namespace mpnet::cuda
