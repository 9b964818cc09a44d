#pragma once

#include <fmt/format.h>

#include <exception>
#include <stdexcept>
#include <string>

namespace mpnet::server {

/// Why a request gets no result. Each API has its own status and body for it.
enum class Fault {
  malformed,
  invalid,
  empty,
  unauthorized,
  unknown_route,
  unknown_model,
  wrong_method,
  wrong_task,
  too_slow,
  too_large,
  header_too_large,
  compressed,
  overloaded,
  failed,
};

/// The message may quote the request, so it goes to the client and never to the log.
class Refusal : public std::runtime_error {
 public:
  template <class... Args>
  Refusal(Fault fault, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), fault(fault) {}

  Fault fault;
};

/// For any exception.
Refusal as_refusal(const std::exception_ptr& thrown);

}  // namespace mpnet::server
