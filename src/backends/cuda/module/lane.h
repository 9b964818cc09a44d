#pragma once

#include <map>
#include <span>

#include "backends/cuda/module/handles.h"
#include "base/function_ref.h"

namespace mpnet::cuda {

/// One thread's queue of work on one device. Several threads' lanes run at once, which is what
/// overlaps one batch's copies with another's kernels.
class Lane {
 public:
  static constexpr std::size_t kWorkspaceBytes = 4 << 20;

  /// The calling thread's. It also makes the device the thread's current one.
  static Lane& on(int device);
  Lane();

  cudaStream_t stream() const { return stream_.get(); }
  void* workspace() const { return workspace_.get(); }  ///< For cuBLASLt.

  /// These go through pinned memory. The first only queues the copy, and the second waits for it.
  void copy_in(std::span<const std::byte> host, void* device);
  void copy_out(const void* device, std::span<std::byte> host);
  void copy_within(const void* from, void* to, std::size_t bytes) const;
  void wait();

  /// It is returned in the stream's order, so the last kernel to use it need only be queued. That
  /// must happen on this thread.
  std::shared_ptr<std::byte> allocate(cudaMemPool_t pool, std::size_t bytes);

  /// Launches that were recorded, and where they read and write.
  struct Graph {
    Owned<cudaGraphExec_t, cudaGraphExecDestroy> launches;
    void* input = nullptr;
    void* output = nullptr;
    std::size_t rows = 0;  ///< Of the output.
  };

  /// Null the first time, since a key that comes only once is not worth recording. The second time
  /// it is empty, for the caller to fill.
  Graph* graph_for(std::uint64_t key);

  /// What `queue` launches is recorded and not run. It must copy nothing from or to the host, and
  /// none of the memory that it allocates may be in use when any graph is launched.
  void record(Graph& graph, FunctionRef<void()> queue);

 private:
  std::shared_ptr<std::byte> allocate_for_graph(std::size_t bytes);

  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Owned<void*, cudaFreeHost> pinned_;
  std::size_t pinned_used_ = 0;  // By copies that may not have run yet.
  DeviceMemory workspace_;

  bool recording_ = false;
  std::multimap<std::size_t, DeviceMemory> graph_memory_;  // By size. All the graphs share it.
  std::map<std::uint64_t, Graph> graphs_;
};

}  // namespace mpnet::cuda
