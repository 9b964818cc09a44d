#pragma once

// Sharing the process with the interpreter: its lock, its signals and its callbacks.

#include <unistd.h>

#include <chrono>
#include <thread>

#include "bindings.h"

namespace mpnet::python {

/// An interpreter that is shutting down ends a daemon thread by unwinding its stack, which would
/// run our destructors without the lock. So each C function that may take the lock is called
/// through this, where such a thread waits for the process to end.
template <class Result, class... Parameters, class... Arguments>
Result guarded(Result (*function)(Parameters...), Arguments... arguments) {
  try {
    return function(arguments...);
  } catch (...) {  // Nothing else leaves a C function this way.
    while (true) pause();
  }
}

inline nb::object or_throw(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

inline nb::object import_module(const char* name) {
  return or_throw(guarded(PyImport_ImportModule, name));
}

template <class... Arguments>
nb::object call_python(const nb::object& function, const Arguments&... arguments) {
  return or_throw(guarded(PyObject_CallObject, function.ptr(), nb::make_tuple(arguments...).ptr()));
}

template <class Work>
auto without_gil(const Work& work) {
  struct Released {
    ~Released() { guarded(PyEval_RestoreThread, state); }
    PyThreadState* state;
  } const released{PyEval_SaveThread()};
  return work();
}

template <class Work>
auto with_gil(const Work& work) {
  struct Held {
    ~Held() { PyGILState_Release(state); }
    PyGILState_STATE state;
  } const held{guarded(PyGILState_Ensure)};
  return work();
}

/// nanobind would do this at the first array that it makes, but not through `guarded`.
void import_numpy();

/// Runs Python's signal handlers, and throws what they raise.
void check_signals_now();
/// The same, but only ten times a second.
void check_signals();

/// Follows one call. It passes (done, total) to a Python function or None, on the calling thread
/// alone, and at the end warns of any texts that were cut.
class Follower {
 public:
  explicit Follower(nb::handle report) : report_(nb::borrow(report)) {}

  /// It must not outlive the follower.
  ProgressCallback callback();

  /// Calls `work` without the interpreter's lock.
  template <class Work>
  auto run(const Work& work) {
    auto result = without_gil(work);
    finish();
    return result;
  }

 private:
  void finish() const;

  nb::object report_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point next_report_;
  Progress last_;
};

}  // namespace mpnet::python
