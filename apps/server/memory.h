#pragma once

#include <atomic>
#include <cstddef>

#include "refusal.h"

namespace mpnet::server {

/// What all the requests in progress may hold together: bodies, working space and answers.
struct MemoryBudget {
  const std::size_t limit;
  std::atomic<std::size_t> used = 0;
};

/// One request's part of the budget, which it takes before it allocates.
class Reservation {
 public:
  explicit Reservation(MemoryBudget& budget) : budget_(budget) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { budget_.used -= held_; }

  void add(std::size_t bytes) {
    if (bytes > budget_.limit - held_) {
      throw Refusal(Fault::too_large,
                    "the request and its answer need more than the limit of {} bytes "
                    "(--max-request-memory); send less at a time",
                    budget_.limit);
    }
    held_ += bytes;
    if ((budget_.used += bytes) > budget_.limit && held_ > always_granted_) {
      throw Refusal(
          Fault::overloaded,
          "the requests in progress hold the limit of {} bytes (--max-request-memory); try again",
          budget_.limit);
    }
  }

  void remove(std::size_t bytes) {
    held_ -= bytes;
    budget_.used -= bytes;
  }

  /// For a request that now counts towards the limit on requests.
  void admit() { always_granted_ = 1 << 16; }

 private:
  MemoryBudget& budget_;
  std::size_t held_ = 0;
  std::size_t always_granted_ = 1 << 12;  // So that large requests cannot shut out a query.
};

}  // namespace mpnet::server
