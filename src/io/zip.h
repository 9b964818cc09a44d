#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "io/file.h"

namespace mpnet {

/// A zip archive whose entries are stored uncompressed, as PyTorch's are, and so can be read in
/// place. The zip libraries that distributions ship link OpenSSL, which the wheel must not carry.
class StoredZip {
 public:
  /// Throws ModelError, naming `source`, if the directory is damaged or an entry is compressed.
  StoredZip(std::shared_ptr<MappedFile> file, std::string source);

  const std::string& first_name() const { return first_name_; }
  bool contains(const std::string& name) const { return entries_.contains(name); }

  /// Throws ModelError if there is no such entry.
  std::string_view unchecked(const std::string& name) const { return entry(name).bytes; }

  /// The same, and the first call for an entry verifies its checksum. Threads may share it.
  std::string_view read(const std::string& name) const;

 private:
  struct Entry {
    std::string_view bytes;
    std::uint32_t checksum = 0;
    mutable std::mutex checking;
    mutable bool checked = false;
  };

  std::size_t read_directory_record(std::size_t at);
  const Entry& entry(const std::string& name) const;
  std::string_view bytes_at(std::uint64_t at, std::uint64_t size) const;
  std::uint64_t number_at(std::uint64_t at, std::size_t size) const;
  void require_signature(std::uint64_t at, std::string_view signature) const;
  [[noreturn]] void fail_as_damaged() const;

  std::shared_ptr<MappedFile> file_;
  std::string source_;
  std::string first_name_;
  std::map<std::string, Entry> entries_;
};

}  // namespace mpnet
