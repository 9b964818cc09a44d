#include "interpreter.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace mpnet::python {
namespace {

using Clock = std::chrono::steady_clock;

// Taking the lock from a busy thread costs 5 ms, so it is not done more often than this.
bool is_due(Clock::time_point& next) {
  const Clock::time_point now = Clock::now();
  if (now < next) return false;
  next = now + std::chrono::milliseconds(100);
  return true;
}

}  // namespace

void import_numpy() {
  // Importing in a static's initialiser would hold a lock that can deadlock with the interpreter's.
  static bool imported = false;
  if (!imported) import_module("numpy");
  imported = true;
}

void check_signals_now() {
  if (syscall(SYS_gettid) != getpid()) return;  // Only the main thread has them.
  with_gil([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

void check_signals() {
  if (thread_local Clock::time_point next; is_due(next)) check_signals_now();
}

ProgressCallback Follower::callback() {
  return [this](const Progress& progress) {
    last_ = progress;
    if (report_.is_none() || std::this_thread::get_id() != caller_ || !is_due(next_report_)) return;
    if (progress.texts != progress.total)
      with_gil([&] { call_python(report_, progress.texts, progress.total); });
  };
}

void Follower::finish() const {
  if (!report_.is_none()) call_python(report_, last_.texts, last_.total);
  if (last_.truncated > 0)
    call_python(import_module("mpnet.errors").attr("warn_of_truncation"), last_.truncated,
                last_.total);
}

}  // namespace mpnet::python
