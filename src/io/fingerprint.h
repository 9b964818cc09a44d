#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/file.h"

namespace mpnet {

/// XXH3's 128-bit hash of all the bytes that were added. It tells files apart at the speed of
/// memory, and is no defence against a forger.
class Fingerprint {
 public:
  Fingerprint();

  void add(std::string_view bytes);
  /// Leaves none of the file in resident memory.
  void add(const MappedFile& file);

  std::string hexadecimal() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace mpnet
