#include "backends/cuda/module/handles.h"

#include <unistd.h>

#include "base/fail.h"
#include "ops/ops.h"

namespace mpnet::cuda {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed for it.
  if (status == cudaErrorMemoryAllocation) throw DeviceMemoryError();
  fail<Error>("CUDA failed: {}", cudaGetErrorString(status));
}

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw DeviceMemoryError();
  if (status != CUBLAS_STATUS_SUCCESS)
    fail<Error>("cuBLASLt failed: {}", cublasLtGetStatusString(status));
}

bool is_first_process() {
  static const pid_t first = getpid();
  return getpid() == first;
}

}  // namespace mpnet::cuda
