#include "process.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <new>
#include <string_view>

namespace mpnet::cli {
namespace {

constexpr std::string_view kOutOfMemory = "mpnet: error: out of memory\n";

// These two need no memory, and a signal handler may call them.
void write_error(std::string_view line) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}
[[noreturn]] void end_at_once(std::string_view line) {
  write_error(line);
  _exit(EXIT_FAILURE);
}

// Otherwise a file would be opened under a closed stream's number, and get what was meant for that.
// Each is opened the wrong way round, so that using it still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

// What no exception can report: a mapped page that has gone, and a destructor that lacks memory.
void explain_sudden_ends() {
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int number, siginfo_t* fault, void* /*context*/) {
    if (fault->si_code == BUS_ADRERR) {
      end_at_once(
          "mpnet: error: a file of weights or vectors was cut short, or became unreadable, while "
          "it was in use\n");
    }
    std::signal(number, SIG_DFL);
    std::raise(number);
  };
  sigaction(SIGBUS, &action, nullptr);

  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
    } catch (const std::bad_alloc&) {
      end_at_once(kOutOfMemory);
    } catch (...) {
      usual();
    }
    usual();
  });
}

}  // namespace

void prepare_process() {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.
  occupy_closed_streams();
  explain_sudden_ends();
}

void report_out_of_memory() { write_error(kOutOfMemory); }

}  // namespace mpnet::cli
