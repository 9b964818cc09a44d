// A block's threads are coroutines. Each runs until it must wait, so one that lacks a barrier runs
// far ahead of the others, and reads what they have not yet written.

#undef _FORTIFY_SOURCE  // It forbids jumps between stacks.

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstring>
#include <utility>
#include <vector>

#include "stand_in.h"

namespace mpnet::stand_in {
namespace {

constexpr unsigned kWarp = 32;
constexpr unsigned kMostThreads = 256;
constexpr std::size_t kRowBytes = 16;  // Of a copy, and of a matrix in shared memory.

struct Barrier {
  unsigned arrived = 0;
  unsigned passed = 0;
};

// What a lane offers to the others. There are two of each, since a lane may be one step ahead.
struct Offer {
  float value = 0;
  std::array<float, 8> a{};
  std::array<float, 4> b{};
  const std::uint16_t* row = nullptr;
};

struct Warp {
  Barrier barrier;
  Offer offers[2][kWarp];
};

struct Thread {
  jmp_buf place;
  bool started;
  bool finished;
  std::vector<std::pair<const void*, void*>> copies;  // From null for zeros.
  std::array<std::byte, 1 << 16> stack;
};

struct Block {
  const std::function<void()>* body;
  unsigned size;
  bool moved;
  jmp_buf scheduler;
  Barrier barrier;
  Warp warps[kMostThreads / kWarp];
  Thread threads[kMostThreads];
} block;

Warp& own_warp() { return block.warps[cuda::threadIdx.x / kWarp]; }
unsigned own_lane() { return cuda::threadIdx.x % kWarp; }

// `swapcontext` would make a system call each time.
void yield() {
  if (_setjmp(block.threads[cuda::threadIdx.x].place) == 0) _longjmp(block.scheduler, 1);
}

void wait_at(Barrier& barrier, unsigned count) {
  const unsigned passed = barrier.passed;
  block.moved = true;
  if (++barrier.arrived == count) barrier = {0, passed + 1};
  while (barrier.passed == passed) yield();
}

const Offer* share(const Offer& own) {
  Offer* const offers = own_warp().offers[own_warp().barrier.passed % 2];
  offers[own_lane()] = own;
  cuda::sync_warp();
  return offers;
}

void require_aligned(const void* place) {
  if (reinterpret_cast<std::uintptr_t>(place) % kRowBytes != 0) die("an address is misaligned");
}

[[noreturn]] void run_thread() {
  for (;; yield()) {
    (*block.body)();
    block.threads[cuda::threadIdx.x].finished = block.moved = true;
  }
}

void resume(Thread& thread) {
  if (_setjmp(block.scheduler) != 0) return;
  if (std::exchange(thread.started, true)) _longjmp(thread.place, 1);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
  context.uc_link = nullptr;
  makecontext(&context, run_thread, 0);
  setcontext(&context);
}

void run_block() {
  const std::span threads(block.threads, block.size);
  for (Thread& thread : threads) thread.finished = false;
  // A warp goes as far as it can before the next one starts.
  while (!std::ranges::all_of(threads, &Thread::finished)) {
    bool any_moved = false;
    for (unsigned first = 0; first < block.size; first += block.moved ? 0 : kWarp) {
      block.moved = false;
      for (unsigned& i = cuda::threadIdx.x = first; i < first + kWarp; ++i) {
        if (!threads[i].finished) resume(threads[i]);
      }
      any_moved |= block.moved;
    }
    if (!any_moved) die("some threads wait at a barrier that others have missed");
  }
}

}  // namespace

void run_grid(dim3 blocks, unsigned threads, const std::function<void()>& thread) {
  if (blocks.x * blocks.y == 0 || threads % kWarp != 0 || threads > kMostThreads)
    die("a launch has an impossible shape");
  block.body = &thread;
  block.size = threads;
  for (cuda::blockIdx.y = 0; cuda::blockIdx.y < blocks.y; ++cuda::blockIdx.y) {
    for (cuda::blockIdx.x = 0; cuda::blockIdx.x < blocks.x; ++cuda::blockIdx.x) run_block();
  }
}

// These two follow the PTX manual's formulas, from an element to the lane and the half that hold
// it.
void load_matrices(bool transposed, const std::uint16_t* row, std::uint32_t (&pairs)[4]) {
  require_aligned(row);
  const Offer* const lanes = share({.row = row});
  const unsigned g = own_lane() / 4;
  const unsigned t = own_lane() % 4;
  for (unsigned m = 0; m < 4; ++m) {
    const auto at = [&](unsigned column) -> std::uint32_t {
      return transposed ? lanes[8 * m + column].row[g] : lanes[8 * m + g].row[column];
    };
    pairs[m] = at(2 * t) | at(2 * t + 1) << 16;
  }
}

void multiply_add(DType type, const std::uint32_t (&a)[4], const std::uint32_t (&b)[2],
                  float (&c)[4]) {
  Offer own;
  for (unsigned i = 0; i < 8; ++i) own.a[i] = widen(a[i / 2] >> 16 * (i % 2), type);
  for (unsigned i = 0; i < 4; ++i) own.b[i] = widen(b[i / 2] >> 16 * (i % 2), type);
  const Offer* const lanes = share(own);
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned row = own_lane() / 4 + 8 * (i / 2);
    const unsigned column = own_lane() % 4 * 2 + i % 2;
    for (unsigned k = 0; k < 16; ++k) {
      c[i] += lanes[row % 8 * 4 + k % 8 / 2].a[2 * (row / 8 + 2 * (k / 8)) + k % 2] *
              lanes[column * 4 + k % 8 / 2].b[2 * (k / 8) + k % 2];
    }
  }
}

}  // namespace mpnet::stand_in

namespace mpnet::cuda {

void sync_block() { stand_in::wait_at(stand_in::block.barrier, stand_in::block.size); }
void sync_warp() { stand_in::wait_at(stand_in::own_warp().barrier, stand_in::kWarp); }

float exchange(float value, int bits) {
  return stand_in::share({.value = value})[stand_in::own_lane() ^ bits].value;
}

// Until it is waited for, its place holds NaNs.
void start_copy(const void* from, void* to, bool real) {
  stand_in::require_aligned(from);
  stand_in::require_aligned(to);
  if (real) stand_in::require_device_memory(from, stand_in::kRowBytes);
  std::memset(to, 0xFF, stand_in::kRowBytes);
  stand_in::block.threads[threadIdx.x].copies.emplace_back(real ? from : nullptr, to);
}

void finish_copies() {
  constexpr std::byte kZeros[stand_in::kRowBytes]{};
  for (const auto& [from, to] : std::exchange(stand_in::block.threads[threadIdx.x].copies, {}))
    std::memcpy(to, from != nullptr ? from : kZeros, sizeof kZeros);
}

}  // namespace mpnet::cuda
