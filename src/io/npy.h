#pragma once

#include <memory>
#include <string>

#include "io/file.h"
#include "mpnet/matrix.h"

namespace mpnet {

/// The same for any shape, so that it can be written last.
inline constexpr std::size_t kNpyHeaderSize = 128;

/// Version 1.0 of NumPy's format, for float32.
std::string npy_header(std::size_t rows, std::size_t columns);

/// A .npy file's floats: in place if they are row-major float32, and otherwise converted.
struct NpyVectors {
  explicit NpyVectors(const std::filesystem::path& path);

  std::shared_ptr<const MappedFile> file;  ///< One of these two holds them.
  Matrix converted;
  MatrixView vectors;
};

inline std::string_view bytes_of(MatrixView matrix) {
  return {reinterpret_cast<const char*>(matrix.values().data()), matrix.values().size_bytes()};
}

}  // namespace mpnet
