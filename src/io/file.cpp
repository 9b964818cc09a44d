#include "io/file.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "base/fail.h"
#include "mpnet/files.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

struct stat status_of(const File& file) {
  struct stat status {};
  if (fstat(file.descriptor(), &status) != 0) file.fail_to("read");
  return status;
}

fs::path temporary_beside(const fs::path& path) {
  return path.parent_path() / fmt::format(".mpnet-{:08x}.tmp", std::random_device{}());
}

}  // namespace

Draft::Draft(const fs::path& path, Links links)
    : target_(links == Links::follow ? resolve_output(path) : path),
      path_(temporary_beside(target_)),
      file_(path_, "wbxe", path.string()) {
  file_.inherit_permissions(target_);
}

Draft::~Draft() { unlink(path_.c_str()); }

void Draft::publish() {
  file_.sync();
  if (std::rename(path_.c_str(), target_.c_str()) != 0) file_.fail_to("write");
}

File::File(const fs::path& path, const char* mode, std::string name)
    : stream_(nullptr, std::fclose), name_(name.empty() ? path.string() : std::move(name)) {
  stream_.reset(std::fopen(path.c_str(), mode));
  if (!stream_) fail_to(mode[0] == 'r' ? "read" : "write");
}

File::File(std::FILE* stream, std::string name)
    : stream_(stream, [](std::FILE*) { return 0; }), name_(std::move(name)) {}

File File::unnamed_near(const fs::path& path) {
  fs::path folder = fs::absolute(path);
  for (std::error_code absent; !fs::is_directory(folder, absent);) folder = folder.parent_path();
  const fs::path name = temporary_beside(folder / "");
  File file(name, "w+bxe", "a temporary file in " + folder.string());
  unlink(name.c_str());
  return file;
}

File File::standard_input() { return {stdin, "standard input"}; }
File File::standard_output() { return {stdout, "standard output"}; }

void File::fail_to(std::string_view verb) const {
  fail<FileError>("cannot {} {}: {}", verb, name_, std::generic_category().message(errno));
}

std::string_view File::read(std::span<char> buffer) {
  const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), stream_.get());
  if (std::ferror(stream_.get()) != 0) fail_to("read");
  return {buffer.data(), count};
}

std::string File::read_all() {
  std::string bytes;
  std::string buffer(std::size_t{1} << 16, '\0');
  while (std::feof(stream_.get()) == 0) bytes += read(buffer);
  return bytes;
}

void File::read_at(std::size_t offset, std::span<std::byte> buffer) const {
  const ssize_t count =
      pread(descriptor(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
  if (count < 0) fail_to("read");
  if (static_cast<std::size_t>(count) < buffer.size())
    fail<FileError>("{} has been cut short", name_);
}

std::size_t File::size() const { return static_cast<std::size_t>(status_of(*this).st_size); }

void File::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) != bytes.size()) fail_to("write");
}

void File::flush() {
  if (std::fflush(stream_.get()) != 0) fail_to("write");
}

void File::sync() {
  flush();
  if (fsync(descriptor()) != 0) fail_to("write");
}

void File::truncate(std::size_t size) const {
  if (ftruncate(descriptor(), static_cast<off_t>(size)) != 0) fail_to("write");
}

bool File::try_lock() const {
  const bool locked = flock(descriptor(), LOCK_EX | LOCK_NB) == 0;
  if (!locked && errno != EWOULDBLOCK) fail_to("lock");
  return locked;
}

void File::inherit_permissions(const fs::path& from) const {
  struct stat old {};
  if (stat(from.c_str(), &old) == 0) fchmod(descriptor(), old.st_mode & ACCESSPERMS);
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

bool is_input(const fs::path& output, const fs::path& input) {
  std::error_code absent;
  return fs::equivalent(input == "-" ? "/dev/stdin" : input, output, absent);
}

fs::path resolve_output(const fs::path& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(path, error);
  if (!error && fs::is_directory(target)) error = std::make_error_code(std::errc::is_a_directory);
  if (error) fail<FileError>("cannot write {}: {}", path.string(), error.message());
  return target;
}

void replace_file(const fs::path& path, FunctionRef<void(File&)> write, Links links) {
  if (is_stream(path)) {
    File stream(path, "wbe");
    write(stream);
    return stream.flush();
  }
  Draft draft(path, links);
  write(draft.file());
  draft.publish();
}

void check_replaceable(const fs::path& path) {
  if (!is_stream(path)) const Draft draft(path);
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail<FileError>("cannot make the folder {}: {}", path.string(), error.message());
}

void create_folder_whole(const fs::path& path, std::string_view last,
                         FunctionRef<void(const fs::path&)> fill) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (!target.has_filename()) target = target.parent_path();
  const bool exists = fs::exists(target, error);
  if (exists && !(fs::is_directory(target, error) && fs::is_empty(target, error))) {
    fail<FileError>("{} exists and is not an empty folder; choose another name, or remove it first",
                    path.string());
  }
  // A folder that is there may be a mount point or someone's working directory, so it stays.
  const fs::path draft = temporary_beside(exists ? target / "draft" : target);
  const auto remove = [](const fs::path* folder) {
    std::error_code ignored;
    fs::remove_all(*folder, ignored);
  };
  const std::unique_ptr<const fs::path, decltype(remove)> unless_renamed(&draft, remove);
  make_folder(draft);
  fill(draft);
  if (exists) {
    std::vector<fs::path> entries(fs::directory_iterator(draft, error), {});
    std::partition(entries.begin(), entries.end(),
                   [&](const fs::path& entry) { return entry.filename() != last; });
    for (auto entry = entries.begin(); entry != entries.end() && !error; ++entry)
      fs::rename(*entry, target / entry->filename(), error);
  } else {
    fs::rename(draft, target, error);
  }
  if (error) fail<FileError>("cannot write {}: {}", path.string(), error.message());
}

TextFile::TextFile(fs::path path) : path_(std::move(path)) { check_replaceable(path_); }

void TextFile::write(std::string_view text) const {
  replace_file(path_, [&](File& file) { file.write(text); });
}

MappedFile::MappedFile(const fs::path& path) : file_(path, "rbe") {
  const struct stat status = status_of(file_);
  modified_ = status.st_mtim;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return;
  void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file_.descriptor(), 0);
  if (memory == MAP_FAILED) file_.fail_to("map");
  bytes_ = {static_cast<std::byte*>(memory), size};
}

void MappedFile::require_unchanged() const {
  const struct stat now = status_of(file_);
  if (now.st_size != std::ssize(bytes_) || now.st_mtim.tv_sec != modified_.tv_sec ||
      now.st_mtim.tv_nsec != modified_.tv_nsec) {
    fail<FileError>("{} was written to while it was in use; load it again", file_.name());
  }
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void MappedFile::evict(std::span<const std::byte> part) const {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(part.data()) -
                             reinterpret_cast<std::uintptr_t>(bytes_.data());
  if (offset >= bytes_.size()) return;
  const std::size_t slack = offset % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  madvise(bytes_.data() + offset - slack, part.size() + slack, MADV_DONTNEED);
}

}  // namespace mpnet
