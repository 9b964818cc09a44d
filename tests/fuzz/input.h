#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace mpnet::fuzz {

/// Named parts, each of which starts after "\n==> NAME <==\n".
class Input {
 public:
  explicit Input(std::string_view bytes);

  bool has(const std::string& name) const { return parts_.contains(name); }
  std::string_view operator[](const std::string& name) const;  ///< Empty if it is absent.
  const std::map<std::string, std::string_view>& parts() const { return parts_; }

  /// A folder with a file for each part. It lasts until the next call.
  std::filesystem::path as_folder() const;

 private:
  std::map<std::string, std::string_view> parts_;
};

/// A temporary folder, which is removed at exit.
const std::filesystem::path& scratch_folder();

}  // namespace mpnet::fuzz
