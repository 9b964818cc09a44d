#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "mpnet/matrix.h"

namespace mpnet {

enum class TextFormat {
  txt,    ///< A text a line. A blank line is an empty text.
  jsonl,  ///< A JSON object a line. Blank lines hold no record.
};

struct ReadOptions {
  /// By default the extension's. With none, as for standard input: jsonl if `column` is set, and
  /// otherwise txt, unless the first line is a JSON object, which is an error.
  std::optional<TextFormat> format{};
  std::optional<std::string>
      column{};  ///< The field that holds a record's text; by default "text".
};

/// Reads a UTF-8 file, or standard input if the path is "-". Text k belongs to record k.
std::vector<std::string> read_texts(const std::filesystem::path& path,
                                    const ReadOptions& options = {});

/// Reads a NumPy file of rows × width floats.
Matrix read_npy(const std::filesystem::path& path);

enum class VectorFormat {
  npy,    ///< float32, rows × width.
  jsonl,  ///< An object with `embedding` a line, in digits that read back as the same bits.
};

/// A file that is about to hold vectors. Make it before computing them: the constructor throws if
/// the file could not be written.
class VectorFile {
 public:
  /// The extension names the format. "-" is standard output, in JSON Lines.
  explicit VectorFile(std::filesystem::path path);

  /// An earlier file of this name stays whole until the new one is complete.
  void write(const Matrix& vectors) const;

 private:
  std::filesystem::path path_;
  VectorFormat format_;
};

}  // namespace mpnet
