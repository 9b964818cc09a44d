#include "input.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace mpnet::fuzz {
namespace {

bool stays_in_folder(std::string_view name) {
  return !name.empty() && name.size() < 100 && !name.starts_with('/') && !name.contains("..") &&
         std::ranges::all_of(name, [](char c) { return c > ' '; });
}

}  // namespace

Input::Input(std::string_view bytes) {
  constexpr std::string_view kOpen = "\n==> ";
  constexpr std::string_view kClose = " <==\n";
  for (std::size_t at = bytes.find(kOpen); at != std::string_view::npos;) {
    bytes.remove_prefix(at + kOpen.size());
    const std::string_view name = bytes.substr(0, bytes.find(kClose));
    bytes.remove_prefix(std::min(bytes.size(), name.size() + kClose.size()));
    at = bytes.find(kOpen);
    if (stays_in_folder(name)) parts_.emplace(name, bytes.substr(0, at));
  }
}

std::string_view Input::operator[](const std::string& name) const {
  return has(name) ? parts_.at(name) : "";
}

std::filesystem::path Input::as_folder() const {
  std::filesystem::path folder = scratch_folder() / "input";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  for (const auto& [name, bytes] : parts_) {
    std::error_code is_a_file;
    std::filesystem::create_directories((folder / name).parent_path(), is_a_file);
    std::ofstream(folder / name, std::ios::binary) << bytes;
  }
  return folder;
}

const std::filesystem::path& scratch_folder() {
  static const struct Scratch {
    Scratch() { std::filesystem::create_directory(path); }
    ~Scratch() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("mpnet-fuzz-" + std::to_string(getpid()));
  } scratch;
  return scratch.path;
}

}  // namespace mpnet::fuzz
