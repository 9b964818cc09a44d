// The part of CUDA's runtime that the module calls.

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "stand_in.h"

using Work = std::vector<std::function<void()>>;

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.
struct CUstream_st {
  Work queued;
  std::optional<Work> recorded;
};
struct CUgraph_st {
  Work work;
};
struct CUgraphExec_st {
  Work work;
};

namespace mpnet::stand_in {
namespace {

constexpr std::size_t kAlignment = 256;

// Each block is followed by a margin, which must still hold its NaNs when the block is freed.
class Memory {
 public:
  void* allocate(std::size_t bytes) {
    std::byte* start = base_;
    for (const auto& [used, size] : blocks_) {
      if (start + with_margin(bytes) <= used) break;
      start = used + with_margin(size);
    }
    if (start + with_margin(bytes) > base_ + capacity_) return nullptr;
    blocks_[start] = bytes;
    with_access([&] { std::memset(start, 0xFF, with_margin(bytes)); });
    return start;
  }

  // It needs access.
  void release(void* block) {
    const auto found = blocks_.extract(static_cast<std::byte*>(block));
    if (!found) die("memory is freed that is not allocated");
    if (!std::all_of(found.key() + found.mapped(), found.key() + with_margin(found.mapped()),
                     [](std::byte b) { return b == std::byte{0xFF}; }))
      die("something has written past the end of its memory");
    std::memset(block, 0xFF, found.mapped());
  }

  bool holds(const void* start, std::size_t bytes) const {
    const auto* const first = static_cast<const std::byte*>(start);
    const auto after = blocks_.upper_bound(first);
    return after != blocks_.begin() &&
           first + bytes <= std::prev(after)->first + std::prev(after)->second;
  }

  template <class Action>
  void with_access(const Action& action) {
    mprotect(base_, capacity_, PROT_READ | PROT_WRITE);
    action();
    mprotect(base_, capacity_, PROT_NONE);
  }

 private:
  static std::size_t with_margin(std::size_t bytes) {
    return (bytes / kAlignment + 2) * kAlignment;
  }

  // A small one has room for two threads' workspaces, and a megabyte.
  const std::size_t capacity_ = is("small") ? 9 << 20 : std::size_t{2} << 30;
  std::byte* const base_ = static_cast<std::byte*>(
      mmap(nullptr, capacity_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::map<std::byte*, std::size_t, std::less<>> blocks_;
};

// It outlives every thread's lanes.
struct Gpu {
  std::mutex mutex;
  Memory memory;
  std::set<cudaStream_t> streams;
}& gpu = *new Gpu;

// The caller holds the lock.
void run_queued(cudaStream_t stream) {
  if (stream->queued.empty()) return;
  gpu.memory.with_access([&] {
    for (const auto& work : std::exchange(stream->queued, {})) work();
  });
}

cudaError_t allocate(void** memory, std::size_t bytes) {
  const std::lock_guard lock(gpu.mutex);
  *memory = gpu.memory.allocate(bytes);
  return *memory == nullptr ? cudaErrorMemoryAllocation : cudaSuccess;
}

void require_not_recording(cudaStream_t stream) {
  if (stream->recorded) die("a recording holds a call that a replay could not repeat");
}

}  // namespace

bool is(std::string_view kind) {
  const char* const chosen = std::getenv("STAND_IN_GPU");
  return chosen != nullptr && kind == chosen;
}

void die(const char* cause) {
  std::fprintf(stderr, "the stand-in GPU: %s\n", cause);
  std::abort();
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::lock_guard lock(gpu.mutex);
  (stream->recorded ? *stream->recorded : stream->queued).push_back(std::move(work));
}

void require_device_memory(const void* start, std::size_t bytes) {
  if (!gpu.memory.holds(start, bytes)) die("an operand is not within one block of device memory");
}

}  // namespace mpnet::stand_in

using namespace mpnet::stand_in;

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return is("absent") ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int /*device*/) {
  *value = attr == cudaDevAttrComputeCapabilityMinor ? 5 : is("old") ? 7 : 8;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int /*device*/) { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "an error of the stand-in"; }

cudaError_t cudaMalloc(void** devPtr, std::size_t size) { return allocate(devPtr, size); }

cudaError_t cudaFree(void* devPtr) {
  const std::lock_guard lock(gpu.mutex);
  std::ranges::for_each(gpu.streams, run_queued);
  gpu.memory.with_access([&] { gpu.memory.release(devPtr); });
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** pHost, std::size_t size, unsigned /*flags*/) {
  *pHost = std::malloc(size);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* ptr) {
  const std::lock_guard lock(gpu.mutex);
  std::ranges::for_each(gpu.streams, run_queued);
  std::free(ptr);
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* /*memPool*/, const cudaMemPoolProps* /*poolProps*/) {
  return cudaSuccess;
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*memPool*/, cudaMemPoolAttr /*attr*/,
                                    void* /*value*/) {
  return cudaSuccess;
}
cudaError_t cudaMemPoolDestroy(cudaMemPool_t /*memPool*/) { return cudaSuccess; }

cudaError_t cudaMallocFromPoolAsync(void** ptr, std::size_t size, cudaMemPool_t /*memPool*/,
                                    cudaStream_t stream) {
  require_not_recording(stream);
  return allocate(ptr, size);
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  require_not_recording(hStream);
  enqueue(hStream, [=] { gpu.memory.release(devPtr); });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, std::size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (kind != cudaMemcpyDeviceToDevice) require_not_recording(stream);
  enqueue(stream, [=] {
    if (kind != cudaMemcpyHostToDevice) require_device_memory(src, count);
    if (kind != cudaMemcpyDeviceToHost) require_device_memory(dst, count);
    std::memcpy(dst, src, count);
  });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, std::size_t count, cudaStream_t stream) {
  enqueue(stream, [=] { std::memset(devPtr, value, count); });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned /*flags*/) {
  const std::lock_guard lock(gpu.mutex);
  gpu.streams.insert(*pStream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  require_not_recording(stream);
  const std::lock_guard lock(gpu.mutex);
  run_queued(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::lock_guard lock(gpu.mutex);
  run_queued(stream);
  gpu.streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  stream->recorded.emplace();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  *pGraph = new CUgraph_st{std::exchange(stream->recorded, {}).value_or(Work())};
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *pGraphExec = new CUgraphExec_st{graph->work};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  for (const auto& work : graphExec->work) enqueue(stream, work);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  delete graphExec;
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming)
