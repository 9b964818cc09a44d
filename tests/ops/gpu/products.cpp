// The part of cuBLASLt that the module calls, by its manual: column-major, with D = op(A) B + bias.

#include <cublasLt.h>

#include <bit>
#include <cstring>
#include <vector>

#include "stand_in.h"

namespace {

using namespace mpnet;

// Each opaque handle has room for eight words.
enum Word { kType, kRows, kColumns, kStride };
enum DescriptionWord { kTranspose, kEpilogue, kBias };

struct Matrix {
  Matrix(const void* start, const cublasLtMatrixLayoutOpaque_t& layout, bool transposed = false)
      : data(start),
        type(layout.data[kType] == CUDA_R_32F   ? DType::f32
             : layout.data[kType] == CUDA_R_16F ? DType::f16
                                                : DType::bf16),
        rows(layout.data[transposed ? kColumns : kRows]),
        columns(layout.data[transposed ? kRows : kColumns]),
        row_step(transposed ? layout.data[kStride] : 1),
        column_step(transposed ? 1 : layout.data[kStride]) {}

  std::size_t index(std::size_t row, std::size_t column) const {
    return row * row_step + column * column_step;
  }
  void require_on_device() const {
    stand_in::require_device_memory(data, (index(rows - 1, columns - 1) + 1) * size_of(type));
  }

  std::vector<float> widened() const {
    require_on_device();
    std::vector<float> values(index(rows - 1, columns - 1) + 1);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = type == DType::f32
                      ? static_cast<const float*>(data)[i]
                      : stand_in::widen(static_cast<const std::uint16_t*>(data)[i], type);
    }
    return values;
  }

  const void* data;
  DType type;
  std::size_t rows;
  std::size_t columns;
  std::size_t row_step;
  std::size_t column_step;
};

void multiply(const Matrix& a, const Matrix& b, const Matrix& d, const void* bias, void* out) {
  const std::vector<float> left = a.widened();
  const std::vector<float> right = b.widened();
  d.require_on_device();
  Matrix biases = d;
  biases.data = bias;
  biases.columns = 1;
  const std::vector<float> added = bias != nullptr ? biases.widened() : std::vector<float>(d.rows);
  const std::size_t depth = a.columns - (stand_in::is("faulty") ? 1 : 0);
  for (std::size_t column = 0; column < d.columns; ++column) {
    for (std::size_t row = 0; row < d.rows; ++row) {
      float sum = 0;
      for (std::size_t k = 0; k < depth; ++k)
        sum += left[a.index(row, k)] * right[b.index(k, column)];
      sum += added[row];
      if (d.type == DType::f32) {
        static_cast<float*>(out)[d.index(row, column)] = sum;
      } else {
        static_cast<std::uint16_t*>(out)[d.index(row, column)] = stand_in::narrow(sum, d.type);
      }
    }
  }
}

template <class Opaque>
cublasStatus_t create(Opaque** handle, Opaque value = {}) {
  *handle = new Opaque(value);
  return CUBLAS_STATUS_SUCCESS;
}

template <class Opaque>
cublasStatus_t destroy(Opaque* handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are cuBLAS's names.
cublasStatus_t cublasLtCreate(cublasLtHandle_t* /*lightHandle*/) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t /*lightHandle*/) { return CUBLAS_STATUS_SUCCESS; }
const char* cublasLtGetStatusString(cublasStatus_t /*status*/) {
  return "the operands do not fit together";
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* matLayout, cudaDataType type,
                                          std::uint64_t rows, std::uint64_t cols, std::int64_t ld) {
  return create(matLayout, {{type, rows, cols, static_cast<std::uint64_t>(ld)}});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
  return destroy(matLayout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* matmulDesc,
                                        cublasComputeType_t /*computeType*/,
                                        cudaDataType_t /*scaleType*/) {
  return create(matmulDesc);
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
  return destroy(matmulDesc);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void* buf,
                                              std::size_t sizeInBytes) {
  const DescriptionWord word = attr == CUBLASLT_MATMUL_DESC_TRANSA     ? kTranspose
                               : attr == CUBLASLT_MATMUL_DESC_EPILOGUE ? kEpilogue
                                                                       : kBias;
  if (word == kBias && attr != CUBLASLT_MATMUL_DESC_BIAS_POINTER)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (sizeInBytes != (word == kBias ? sizeof(void*) : sizeof(std::int32_t)))
    return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&matmulDesc->data[word], buf, sizeInBytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* pref) {
  return create(pref);
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
  return destroy(pref);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t /*pref*/,
                                                    cublasLtMatmulPreferenceAttributes_t /*attr*/,
                                                    const void* /*buf*/,
                                                    std::size_t /*sizeInBytes*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t*,
                                              int* returnAlgoCount) {
  *returnAlgoCount = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t computeDesc, const void* alpha,
                              const void* A, cublasLtMatrixLayout_t Adesc, const void* B,
                              cublasLtMatrixLayout_t Bdesc, const void* beta, const void*,
                              cublasLtMatrixLayout_t, void* D, cublasLtMatrixLayout_t Ddesc,
                              const cublasLtMatmulAlgo_t*, void*, std::size_t,
                              cudaStream_t stream) {
  const Matrix a(A, *Adesc, computeDesc->data[kTranspose] == CUBLAS_OP_T);
  const Matrix b(B, *Bdesc);
  const Matrix d(D, *Ddesc);
  if (a.columns != b.rows || a.rows != d.rows || b.columns != d.columns || a.type != b.type ||
      (d.type != DType::f32 && d.type != a.type) || *static_cast<const float*>(alpha) != 1 ||
      *static_cast<const float*>(beta) != 0) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const void* const bias = computeDesc->data[kEpilogue] == CUBLASLT_EPILOGUE_BIAS
                               ? std::bit_cast<const void*>(computeDesc->data[kBias])
                               : nullptr;
  stand_in::enqueue(stream, [=] { multiply(a, b, d, bias, D); });
  return CUBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)
