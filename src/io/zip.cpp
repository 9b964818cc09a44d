// The offsets are those of PKWARE's APPNOTE, sections 4.3 and 4.5.3.

#include "io/zip.h"

#include <zlib.h>

#include <cstring>

#include "base/fail.h"

namespace mpnet {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryRecord = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64 = "PK\6\6";
constexpr std::string_view kEnd64Locator = "PK\6\7";
constexpr std::size_t kLocatorSize = 20;
constexpr std::size_t kLongestEnd = 22 + 0xFFFF;  // With its comment.
constexpr std::uint64_t kInExtraField = 0xFFFF'FFFF;
constexpr std::uint64_t kZip64Field = 1;

}  // namespace

StoredZip::StoredZip(std::shared_ptr<MappedFile> file, std::string source)
    : file_(std::move(file)), source_(std::move(source)) {
  const std::string_view all = file_->text();
  const std::size_t tail = all.size() - std::min(all.size(), kLongestEnd);
  const std::size_t found = all.substr(tail).rfind(kEnd);
  if (found == std::string_view::npos) fail_as_damaged();
  const std::size_t end = tail + found;

  std::uint64_t count = number_at(end + 10, 2);
  std::uint64_t at = number_at(end + 16, 4);
  if (end >= kLocatorSize && all.substr(end - kLocatorSize).starts_with(kEnd64Locator)) {
    const std::uint64_t end64 = number_at(end - kLocatorSize + 8, 8);
    require_signature(end64, kEnd64);
    count = number_at(end64 + 32, 8);
    at = number_at(end64 + 48, 8);
  }
  for (; count > 0; --count) at = read_directory_record(at);
}

// Gives the place of the next record.
std::size_t StoredZip::read_directory_record(std::size_t at) {
  require_signature(at, kDirectoryRecord);
  const std::string name(bytes_at(at + 46, number_at(at + 28, 2)));
  if (number_at(at + 10, 2) != 0)
    fail<ModelError>("{}: entry {} is compressed; save it again with torch.save", source_, name);

  std::uint64_t size = number_at(at + 24, 4);
  std::uint64_t stored_size = number_at(at + 20, 4);
  std::uint64_t header = number_at(at + 42, 4);
  const std::size_t extra = at + 46 + name.size();
  const std::size_t extra_end = extra + number_at(at + 30, 2);
  for (std::size_t field = extra; field < extra_end; field += 4 + number_at(field + 2, 2)) {
    if (number_at(field, 2) != kZip64Field) continue;
    std::size_t next = field + 4;
    for (std::uint64_t* value : {&size, &stored_size, &header}) {
      if (*value == kInExtraField) *value = number_at(std::exchange(next, next + 8), 8);
    }
  }

  require_signature(header, kLocalHeader);
  if (entries_.empty()) first_name_ = name;
  Entry& entry = entries_[name];
  entry.bytes = bytes_at(header + 30 + number_at(header + 26, 2) + number_at(header + 28, 2), size);
  entry.checksum = number_at(at + 16, 4);
  return extra_end + number_at(at + 32, 2);
}

const StoredZip::Entry& StoredZip::entry(const std::string& name) const {
  if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
  fail<ModelError>("{} has no entry {}, so it is not a whole PyTorch checkpoint", source_, name);
}

std::string_view StoredZip::read(const std::string& name) const {
  const Entry& wanted = entry(name);
  const std::lock_guard lock(wanted.checking);
  const auto* bytes = reinterpret_cast<const Bytef*>(wanted.bytes.data());
  if (!wanted.checked && crc32_z(0, bytes, wanted.bytes.size()) != wanted.checksum)
    fail<ModelError>("{}: entry {} is damaged; copy or download it again", source_, name);
  wanted.checked = true;
  return wanted.bytes;
}

std::string_view StoredZip::bytes_at(std::uint64_t at, std::uint64_t size) const {
  const std::string_view all = file_->text();
  if (at > all.size() || size > all.size() - at) fail_as_damaged();
  return all.substr(at, size);
}

std::uint64_t StoredZip::number_at(std::uint64_t at, std::size_t size) const {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes_at(at, size).data(), size);
  return number;
}

void StoredZip::require_signature(std::uint64_t at, std::string_view signature) const {
  if (bytes_at(at, signature.size()) != signature) fail_as_damaged();
}

void StoredZip::fail_as_damaged() const {
  fail<ModelError>("{} is a zip archive that is cut off or damaged; copy or download it again",
                   source_);
}

}  // namespace mpnet
