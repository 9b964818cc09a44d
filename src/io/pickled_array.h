#pragma once

#include <string>
#include <string_view>

#include "io/pickle.h"
#include "io/weights.h"

namespace mpnet {

/// A NumPy array in a pickle.
struct PickledArray {
  /// From NumPy's own form. Throws ModelError if `value` is anything else.
  static PickledArray from(const Pickled& value);

  /// A dtype's code, such as "f4", "U12" or "O8".
  static std::string_view type_of(const Pickled& dtype);

  std::string_view type{};
  Shape shape{};
  bool fortran_order = false;
  const Pickled* data = nullptr;  ///< Bytes, a call that encodes a string as Latin-1, or a list.
};

inline constexpr std::string_view kReconstructArray = "numpy.core.multiarray._reconstruct";
inline constexpr std::string_view kEncode = "_codecs.encode";

}  // namespace mpnet
