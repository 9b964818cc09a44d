#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <system_error>
#include <vector>

#include "base/fail.h"
#include "io/fingerprint.h"
#include "mpnet/tables.h"

namespace mpnet {

void add_row(Fingerprint& hash, const Row& row);

template <class Task>
auto on_another_thread(Task task) {
  try {
    return std::async(std::launch::async, std::move(task));
  } catch (const std::system_error& error) {
    fail<Error>("cannot start a thread, for want of memory or by a limit on threads: {}",
                error.what());
  }
}

/// Reads rows one group ahead of their use. Groups are sized to take a few seconds each, which
/// bounds what a kill can lose, whatever the model and the machine.
class RowGroups {
 public:
  RowGroups(const Table& table, bool one_group, std::function<void()> check_interrupt);
  ~RowGroups();
  RowGroups(const RowGroups&) = delete;
  RowGroups& operator=(const RowGroups&) = delete;

  /// Only before the first `next`, or after the last.
  RowReader& reader() { return reader_; }

  /// Empty at the end. The time since the last call counts as that group's.
  std::vector<Row> next();

 private:
  using Clock = std::chrono::steady_clock;

  // A text's cost follows its bytes if all of it is read, and levels off if it is cut.
  struct Size {
    void add(const Row& row);

    double bytes = 0;
    double levelled = 0;
  };

  std::vector<Row> read(Size budget);
  void adapt(std::chrono::duration<double> time);

  const std::thread::id owner_ = std::this_thread::get_id();
  std::function<void()> check_interrupt_;
  std::atomic<bool> stopping_ = false;
  RowReader reader_;
  bool one_group_;
  Size budget_{8192, 8192};
  Size last_;
  Clock::time_point last_given_;
  std::future<std::vector<Row>> ahead_;
};

}  // namespace mpnet
