#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/fingerprint.h"
#include "mpnet/tables.h"

namespace mpnet {

/// Files that are each one text, with the path as its id: a folder's, or one Markdown file.
class Documents {
 public:
  static bool fit(const Table& table);

  explicit Documents(const Table& table);

  std::optional<Row> next();
  std::vector<std::string> remarks() const;
  std::string hash() const { return fingerprint_.hexadecimal(); }

 private:
  void list_folder();

  std::filesystem::path folder_;
  std::optional<std::string> encoding_;
  std::vector<std::string> names_;  // Within the folder, in the order of their bytes.
  std::size_t others_ = 0;
  std::size_t next_ = 0;
  Fingerprint fingerprint_;
};

}  // namespace mpnet
