#pragma once

#include <filesystem>
#include <string_view>

#include "mpnet/matrix.h"

namespace mpnet {

/// Reads a NumPy file of rows × width floats.
Matrix read_npy(const std::filesystem::path& path);

/// Writes one of float32. An earlier file of this name stays whole until the new one is complete.
void write_npy(const std::filesystem::path& path, MatrixView vectors);

/// A file that is about to hold a text. Make it before computing that: the constructor throws if
/// the file could not be written.
class TextFile {
 public:
  explicit TextFile(std::filesystem::path path);

  /// An earlier file of this name stays whole until the new one is complete.
  void write(std::string_view text) const;

 private:
  std::filesystem::path path_;
};

}  // namespace mpnet
