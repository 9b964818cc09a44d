#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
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

/// Reads a UTF-8 file as one text, with its line endings but without a byte-order mark.
std::string read_whole_text(const std::filesystem::path& path);

/// A record of a file, valid while it is visited. Each getter throws InputError if the field is
/// missing or of another kind.
class Record {
 public:
  virtual ~Record() = default;

  virtual bool has(const std::string& field) const = 0;
  virtual bool is_list(const std::string& field) const = 0;

  virtual std::string text(const std::string& field) const = 0;
  virtual double number(const std::string& field) const = 0;

  /// A string, or a number written out: an id or a label.
  virtual std::string name(const std::string& field) const = 0;

  /// A list of those. Like SQuAD's answers, the items or the whole may be under the key "text".
  virtual std::vector<std::string> names(const std::string& field) const = 0;
};

/// Visits each record of a JSON Lines file, or of standard input if the path is "-". An InputError
/// from `visit` gets the file's name and the line's number before it.
void for_each_record(const std::filesystem::path& path, std::optional<TextFormat> format,
                     const std::function<void(const Record&)>& visit);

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

/// The same for a text.
class TextFile {
 public:
  explicit TextFile(std::filesystem::path path);

  void write(std::string_view text) const;

 private:
  std::filesystem::path path_;
};

}  // namespace mpnet
