#include "backends/cuda/module/lane.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/fail.h"

namespace mpnet::cuda {
namespace {

constexpr std::size_t kPinnedBytes = 4 << 20;
constexpr std::size_t kMostGraphs = 512;

}  // namespace

Lane& Lane::on(int device) {
  if (!is_first_process()) {
    fail<Error>(
        "CUDA cannot be used in a process that was forked after its first use; start workers with "
        "'spawn', or fork before loading a model on the GPU");
  }
  check(cudaSetDevice(device));
  thread_local std::map<int, Lane> lanes;
  return lanes[device];
}

// The stream does not block, so another library's work on the default stream cannot spoil a
// recording.
Lane::Lane()
    : stream_(make<decltype(stream_)>(cudaStreamCreateWithFlags, cudaStreamNonBlocking)),
      workspace_(allocate_lasting(kWorkspaceBytes)) {
  void* pinned = nullptr;
  check(cudaHostAlloc(&pinned, kPinnedBytes, cudaHostAllocDefault));
  pinned_.reset(pinned);
}

void Lane::copy_in(std::span<const std::byte> host, void* device) {
  for (std::size_t done = 0; done < host.size(); done += kPinnedBytes) {
    const std::size_t bytes = std::min(kPinnedBytes, host.size() - done);
    if (pinned_used_ + bytes > kPinnedBytes) wait();
    std::byte* const pinned = static_cast<std::byte*>(pinned_.get()) + pinned_used_;
    std::memcpy(pinned, host.data() + done, bytes);
    pinned_used_ += bytes;
    check(cudaMemcpyAsync(static_cast<std::byte*>(device) + done, pinned, bytes,
                          cudaMemcpyHostToDevice, stream()));
  }
}

// The stream's earlier copies have left the pinned memory by the time that this one writes to it.
void Lane::copy_out(const void* device, std::span<std::byte> host) {
  for (std::size_t done = 0; done < host.size(); done += kPinnedBytes) {
    const std::size_t bytes = std::min(kPinnedBytes, host.size() - done);
    check(cudaMemcpyAsync(pinned_.get(), static_cast<const std::byte*>(device) + done, bytes,
                          cudaMemcpyDeviceToHost, stream()));
    wait();
    std::memcpy(host.data() + done, pinned_.get(), bytes);
  }
}

void Lane::copy_within(const void* from, void* to, std::size_t bytes) const {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream()));
}

void Lane::wait() {
  check(cudaGetLastError());  // Of a launch.
  check(cudaStreamSynchronize(stream()));
  pinned_used_ = 0;
}

std::shared_ptr<std::byte> Lane::allocate(cudaMemPool_t pool, std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  if (recording_) return allocate_for_graph(std::bit_ceil(bytes));
  void* memory = nullptr;
  if (cudaMallocFromPoolAsync(&memory, bytes, pool, stream()) != cudaSuccess) {
    cudaGetLastError();
    wait();  // Memory that is still queued to be returned may be enough.
    check(cudaMallocFromPoolAsync(&memory, bytes, pool, stream()));
  }
  return {static_cast<std::byte*>(memory),
          [own = stream()](void* used) { cudaFreeAsync(used, own); }};
}

// A graph keeps its addresses, so these blocks last as long as the lane.
std::shared_ptr<std::byte> Lane::allocate_for_graph(std::size_t bytes) {
  auto spare = graph_memory_.extract(bytes);
  DeviceMemory block = spare ? std::move(spare.mapped()) : allocate_lasting(bytes);
  return {static_cast<std::byte*>(block.release()),
          [this, bytes](void* used) { graph_memory_.emplace(bytes, DeviceMemory(used)); }};
}

Lane::Graph* Lane::graph_for(std::uint64_t key) {
  if (graphs_.size() >= kMostGraphs && !graphs_.contains(key)) graphs_.clear();
  const auto [entry, first_time] = graphs_.try_emplace(key);
  return first_time ? nullptr : &entry->second;
}

void Lane::record(Graph& graph, FunctionRef<void()> queue) {
  check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed));  // It allows cudaMalloc.
  recording_ = true;
  std::exception_ptr failure;
  try {
    queue();
  } catch (...) {
    failure = std::current_exception();
  }
  recording_ = false;
  cudaGraph_t made = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream(), &made);
  const Owned<cudaGraph_t, cudaGraphDestroy> recorded(made);
  if (failure) std::rethrow_exception(failure);
  check(status);
  graph.launches = make<decltype(graph.launches)>(cudaGraphInstantiateWithFlags, made, 0);
}

}  // namespace mpnet::cuda
