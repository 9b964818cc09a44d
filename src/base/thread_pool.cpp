#include "base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"

namespace mpnet {
namespace {

// How many forks separate this process from the one that made the first pool.
unsigned fork_generation() {
  static std::atomic<unsigned> generation = 0;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

// Waits ever more politely: it spins, then gives its core to anyone who wants it.
class Backoff {
 public:
  void pause() {
    if (++spins_ <= kSpins) {
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("isb");
#endif
      return;
    }
    if (spins_ == kSpins + 1) yielding_since_ = Clock::now();
    std::this_thread::yield();
  }

  // True after longer than any gap between two operations of one batch.
  bool tired() const { return spins_ > kSpins && Clock::now() - yielding_since_ > kPatience; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t kSpins = 1000;
  static constexpr std::chrono::milliseconds kPatience{2};

  std::size_t spins_ = 0;
  Clock::time_point yielding_since_;
};

struct Loop {
  ThreadPool::RangeBody body;
  std::size_t count;
  std::size_t grain;
  std::size_t divisor;  // A range is this fraction of what is left, and at least `grain`.
  const Loop* parent;   // The loop whose body started this one.
  std::atomic<std::size_t> next = 0;
  alignas(kCacheLine) std::atomic<bool> failed = false;
  std::exception_ptr error{};
};

thread_local const Loop* current_loop = nullptr;

// Runs ranges until none is left, and says whether there was any.
bool drain(Loop& loop) {
  const Loop* const outer = std::exchange(current_loop, &loop);
  bool worked = false;
  for (std::size_t begin = loop.next.load(); begin < loop.count;) {
    const std::size_t left = loop.count - begin;
    const std::size_t end = begin + std::min(left, std::max(loop.grain, left / loop.divisor));
    if (!loop.next.compare_exchange_weak(begin, end)) continue;
    try {
      loop.body(begin, end);
    } catch (...) {
      if (!loop.failed.exchange(true)) loop.error = std::current_exception();
      loop.next = loop.count;
    }
    worked = true;
    begin = loop.next.load();
  }
  current_loop = outer;
  return worked;
}

// Where a loop is offered. Its owner withdraws it, then waits for the visitors to leave.
struct alignas(kCacheLine) Slot {
  std::atomic<bool> taken = false;
  std::atomic<Loop*> loop = nullptr;
  std::atomic<const Loop*> parent = nullptr;
  std::atomic<int> visitors = 0;
};

}  // namespace

// The threads of one process. A fork leaves them behind, with their locks in any state.
class ThreadPool::Crew {
 public:
  explicit Crew(std::size_t threads) : slots_(2 * threads + kSpareSlots) {
    try {
      for (std::size_t i = 1; i < threads; ++i) workers_.emplace_back([this] { work(); });
    } catch (const std::system_error& error) {
      stop();
      fail<Error>("cannot start {} threads: {}", threads, error.what());
    }
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { stop(); }

  bool inherited() const { return generation_ != fork_generation(); }

  void run(Loop& loop) {
    Slot* const slot = offer(loop);
    drain(loop);
    if (slot != nullptr) withdraw(*slot, loop);
    if (loop.error) std::rethrow_exception(loop.error);
  }

  std::atomic<std::size_t> running_tasks = 0;

 private:
  static constexpr std::size_t kSpareSlots = 8;  // For callers that are not our threads.

  // With no slot free, every thread is busy and the caller does well to work alone.
  Slot* offer(Loop& loop) {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      Slot& slot = slots_[i];
      if (slot.taken.load(std::memory_order_relaxed) || slot.taken.exchange(true)) continue;
      for (std::size_t used = slots_used_; used <= i;)
        slots_used_.compare_exchange_weak(used, i + 1);
      slot.parent = loop.parent;
      slot.loop = &loop;
      ++offers_;
      if (sleepers_ > 0) wake_all();
      return &slot;
    }
    return nullptr;
  }

  // While it waits, the owner helps only its own loop's children: anything else could keep it
  // long after its own work is done.
  void withdraw(Slot& slot, const Loop& loop) {
    slot.loop = nullptr;
    for (Backoff backoff; slot.visitors > 0;) {
      if (help(&loop)) {
        backoff = {};
      } else if (backoff.tired()) {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      } else {
        backoff.pause();
      }
    }
    slot.taken = false;
  }

  // Joins the offered loops: all of them, or only the children of `parent`.
  bool help(const Loop* parent) {
    bool worked = false;
    for (std::size_t i = 0; i < slots_used_; ++i) {
      Slot& slot = slots_[i];
      if (slot.loop == nullptr || (parent != nullptr && slot.parent != parent)) continue;
      ++slot.visitors;
      Loop* const loop = slot.loop;
      if (loop != nullptr && (parent == nullptr || loop->parent == parent)) worked |= drain(*loop);
      --slot.visitors;
    }
    return worked;
  }

  void work() {
    while (true) {
      const std::size_t seen = offers_;
      if (stopping_) return;
      help(nullptr);
      Backoff backoff;
      while (offers_ == seen && !backoff.tired()) backoff.pause();
      if (offers_ != seen) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, [&] { return offers_ != seen; });
      --sleepers_;
    }
  }

  void wake_all() {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }

  void stop() {
    stopping_ = true;
    ++offers_;
    wake_all();
    for (std::thread& worker : workers_) worker.join();
  }

  const unsigned generation_ = fork_generation();
  std::vector<Slot> slots_;
  std::atomic<std::size_t> slots_used_ = 0;
  std::atomic<std::size_t> offers_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

ThreadPool::ThreadPool(std::size_t threads, std::function<void()> check_interrupt)
    : size_(threads), check_interrupt_(std::move(check_interrupt)) {
  require_within("the thread count", threads, 1, kMostThreads);
  crew_ = new Crew(threads);
}

// An inherited crew is abandoned, since its threads cannot be joined.
ThreadPool::~ThreadPool() {
  if (!crew_.load()->inherited()) delete crew_.load();
}

ThreadPool::Crew& ThreadPool::crew() {
  Crew* crew = crew_;
  if (!crew->inherited()) return *crew;
  auto fresh = std::make_unique<Crew>(size_);
  return crew_.compare_exchange_strong(crew, fresh.get()) ? *fresh.release() : *crew;
}

std::size_t ThreadPool::share() const {
  return divide_up(size_, std::max<std::size_t>(1, crew_.load()->running_tasks));
}

void ThreadPool::check_interrupt() const {
  for (const Loop* loop = current_loop; loop != nullptr; loop = loop->parent) {
    if (loop->failed) throw Error("cancelled");  // That loop keeps its own error, and drops this.
  }
  if (check_interrupt_) check_interrupt_();
}

void ThreadPool::for_each_task(std::size_t count, FunctionRef<void(std::size_t)> task) {
  Crew& workers = crew();
  const auto body = [&](std::size_t i, std::size_t /*end*/) {
    const auto leave = [](Crew* crew) { --crew->running_tasks; };
    ++workers.running_tasks;
    const std::unique_ptr<Crew, decltype(leave)> running(&workers, leave);
    check_interrupt();
    task(i);
  };
  if (count == 0) return;
  if (count == 1) return body(0, 1);
  Loop loop{.body = body, .count = count, .grain = 1, .divisor = count, .parent = current_loop};
  workers.run(loop);
}

void ThreadPool::for_ranges(std::size_t count, std::size_t grain, RangeBody body) {
  if (count == 0) return;
  check_interrupt();
  if (size_ == 1 || count <= grain) return body(0, count);
  Loop loop{
      .body = body, .count = count, .grain = grain, .divisor = 2 * share(), .parent = current_loop};
  crew().run(loop);
}

}  // namespace mpnet
