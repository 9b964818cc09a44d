#pragma once

#include <optional>
#include <string_view>
#include <type_traits>

#include "base/fail.h"

namespace mpnet {

/// Throws InputError for a value outside [least, most], and for a NaN.
template <class Number>
void require_within(std::string_view name, Number value, std::type_identity_t<Number> least,
                    std::type_identity_t<Number> most) {
  if (value >= least && value <= most) return;
  fail<InputError>("{} is {}, but must be from {} to {}", name, value, least, most);
}

/// One that is unset passes.
template <class Number>
void require_within(std::string_view name, std::optional<Number> value,
                    std::type_identity_t<Number> least, std::type_identity_t<Number> most) {
  if (value) require_within(name, *value, least, most);
}

}  // namespace mpnet
