#pragma once

#include <filesystem>
#include <string_view>

namespace mpnet::hub {

inline bool is_hexadecimal(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// The hub's ETag is the SHA-256 of a large file, and Git's SHA-1 of a small one. A mirror's may be
/// the plain SHA-1, or something that says nothing about the contents and so always matches.
bool matches_etag(const std::filesystem::path& path, std::string_view etag);

}  // namespace mpnet::hub
