// A block's threads are coroutines. Each runs until it must wait, so one that lacks a barrier runs
// far ahead of the others, and reads what they have not yet written.

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <vector>

#include "stand_in.h"

namespace mpnet::stand_in {
namespace {

constexpr unsigned kWarp = 32;
constexpr unsigned kMostThreads = 256;

struct Barrier {
  unsigned arrived = 0;
  unsigned passed = 0;
};

// What a lane offers to the others. There are two of each, since a lane may be one step ahead.
struct Offer {
  float value;
  std::array<std::uint32_t, 4> a;
  std::array<std::uint32_t, 2> b;
};

struct Warp {
  Barrier barrier;
  Offer offers[2][kWarp];
};

struct Thread {
  ucontext_t context;
  bool finished;
  std::array<std::byte, 1 << 16> stack;
};

struct Block {
  const std::function<void()>* body;
  unsigned size;
  bool moved;
  ucontext_t scheduler;
  Barrier barrier;
  Warp warps[kMostThreads / kWarp];
  Thread threads[kMostThreads];
} block;

Warp& own_warp() { return block.warps[cuda::threadIdx.x / kWarp]; }
unsigned own_lane() { return cuda::threadIdx.x % kWarp; }

void wait_at(Barrier& barrier, unsigned count) {
  const unsigned passed = barrier.passed;
  block.moved = true;
  if (++barrier.arrived == count) barrier = {0, passed + 1};
  while (barrier.passed == passed)
    swapcontext(&block.threads[cuda::threadIdx.x].context, &block.scheduler);
}

const Offer* share(const Offer& own) {
  Offer* const offers = own_warp().offers[own_warp().barrier.passed % 2];
  offers[own_lane()] = own;
  cuda::sync_warp();
  return offers;
}

void run_thread() {
  (*block.body)();
  block.threads[cuda::threadIdx.x].finished = block.moved = true;
}

void run_block() {
  const std::span threads(block.threads, block.size);
  for (Thread& thread : threads) {
    getcontext(&thread.context);
    thread.context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
    thread.context.uc_link = &block.scheduler;
    thread.finished = false;
    makecontext(&thread.context, run_thread, 0);
  }
  // A warp goes as far as it can before the next one starts.
  while (!std::ranges::all_of(threads, &Thread::finished)) {
    bool any_moved = false;
    for (unsigned first = 0; first < block.size; first += block.moved ? 0 : kWarp) {
      block.moved = false;
      for (unsigned& i = cuda::threadIdx.x = first; i < first + kWarp; ++i) {
        if (!threads[i].finished) swapcontext(&block.scheduler, &threads[i].context);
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

// By the PTX manual's formulas for mma.m16n8k16, from an element to the lane and the half that hold
// it.
void multiply_add(DType type, const std::uint32_t (&a)[4], const std::uint32_t (&b)[2],
                  float (&c)[4]) {
  const Offer* const lanes = share({0, std::to_array(a), std::to_array(b)});
  const auto half = [&](std::uint32_t pair, unsigned k) {
    return widen(static_cast<std::uint16_t>(pair >> 16 * (k % 2)), type);
  };
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned row = own_lane() / 4 + 8 * (i / 2);
    const unsigned column = own_lane() % 4 * 2 + i % 2;
    for (unsigned k = 0; k < 16; ++k) {
      c[i] += half(lanes[row % 8 * 4 + k % 8 / 2].a[row / 8 + 2 * (k / 8)], k) *
              half(lanes[column * 4 + k % 8 / 2].b[k / 8], k);
    }
  }
}

}  // namespace mpnet::stand_in

namespace mpnet::cuda {

void sync_block() { stand_in::wait_at(stand_in::block.barrier, stand_in::block.size); }
void sync_warp() { stand_in::wait_at(stand_in::own_warp().barrier, stand_in::kWarp); }

float exchange(float value, int bits) {
  return stand_in::share({value, {}, {}})[stand_in::own_lane() ^ bits].value;
}

}  // namespace mpnet::cuda
