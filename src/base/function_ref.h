#pragma once

#include <concepts>
#include <utility>

namespace mpnet {

template <class Signature>
class FunctionRef;

/// A parameter type that calls a function object without owning or copying it.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <std::invocable<Args...> Function>
  FunctionRef(const Function& function)
      : function_(&function), call_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const Function*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(function_, std::forward<Args>(args)...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Args...);
};

}  // namespace mpnet
