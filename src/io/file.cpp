#include "io/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "mpnet/files.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

struct stat status_of(const File& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) file.fail_to("read");
  return status;
}

fs::path temporary_beside(const fs::path& path) {
  return path.parent_path() / fmt::format(".mpnet-{:08x}.tmp", std::random_device{}());
}

// A file that will take another's place. Where the file system allows, it has no name until it is
// complete, so that not even a kill leaves a part of it behind.
class Draft {
 public:
  Draft(const fs::path& path, Links links)
      : target_(links == Links::follow ? resolve_output(path) : path), file_(open(path, links)) {
    file_.inherit_permissions(target_);
  }
  ~Draft() {
    if (!path_.empty()) unlink(path_.c_str());
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  File& file() { return file_; }
  const fs::path& target() const { return target_; }

  // After this, publishing needs no more room.
  void take_a_name() {
    if (!path_.empty()) return;
    fs::path path = temporary_beside(target_);
    const std::string self = fmt::format("{}/{}", kDescriptors, file_.descriptor());
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0)
      file_.fail_to("write");
    path_ = std::move(path);
  }

  void publish() {
    if (std::rename(path_.c_str(), target_.c_str()) != 0) file_.fail_to("write");
    path_.clear();
  }

 private:
  static constexpr const char* kDescriptors = "/proc/self/fd";

  File open(const fs::path& path, Links links) {
    // Renaming would replace even a file that its owner has protected.
    if (links == Links::follow && access(target_.c_str(), W_OK) != 0 && errno == EACCES)
      fail<FileError>("cannot write {}: {}", path.string(), std::generic_category().message(errno));
    if (access(kDescriptors, X_OK) == 0) {
      if (auto file = File::unnamed_in(target_.parent_path() / ".", path)) return std::move(*file);
    }
    path_ = temporary_beside(target_);
    return {path_, "wbxe", path};
  }

  fs::path target_;
  fs::path path_;
  File file_;
};

// Those that wait for the end of a `replace_together`.
thread_local std::deque<Draft>* waiting_drafts = nullptr;

std::vector<fs::path> entries_of(const fs::path& folder) {
  return on_disk([&] { return std::vector<fs::path>(fs::directory_iterator(folder), {}); });
}

}  // namespace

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
  const std::string name = "a temporary file in " + folder.string();
  if (auto file = unnamed_in(folder, name)) return std::move(*file);
  const fs::path temporary = temporary_beside(folder / "");
  File file(temporary, "w+bxe", name);
  unlink(temporary.c_str());
  return file;
}

std::optional<File> File::unnamed_in(const fs::path& folder, std::string name) {
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, DEFFILEMODE);
  if (descriptor < 0) return std::nullopt;
  File file(static_cast<std::FILE*>(nullptr), std::move(name));
  file.stream_ = {fdopen(descriptor, "w+b"), std::fclose};
  if (file.stream_) return file;
  close(descriptor);
  return std::nullopt;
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

// A process that has just finished may have renamed it between our opening and our locking it.
void File::claim(const fs::path& path) const {
  struct stat named{};
  if (!try_lock() || stat(path.c_str(), &named) != 0 || named.st_ino != status_of(*this).st_ino)
    fail<FileError>("another process is writing {}", name_);
}

void File::inherit_permissions(const fs::path& from) const {
  struct stat old{};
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
  replace_together([&] { write(waiting_drafts->emplace_back(path, links).file()); });
}

void replace_together(FunctionRef<void()> write, const fs::path& key) {
  if (waiting_drafts != nullptr) return write();
  std::deque<Draft> drafts;
  {
    const auto stop_waiting = [](std::deque<Draft>* /*drafts*/) { waiting_drafts = nullptr; };
    const std::unique_ptr<std::deque<Draft>, decltype(stop_waiting)> waiting(
        waiting_drafts = &drafts, stop_waiting);
    write();
  }
  for (Draft& draft : drafts) draft.file().sync();
  for (Draft& draft : drafts) draft.take_a_name();

  const auto last = std::ranges::find(drafts, key, &Draft::target);
  const fs::path aside = fs::path(key) += ".replaced";
  if (last != drafts.end() && std::rename(key.c_str(), aside.c_str()) != 0 && errno != ENOENT)
    last->file().fail_to("write");
  for (Draft& draft : drafts) {
    if (draft.target() != key) draft.publish();
  }
  if (last == drafts.end()) return;
  last->publish();
  unlink(aside.c_str());
}

void check_replaceable(const fs::path& path) {
  if (!is_stream(path)) const Draft draft(path, Links::follow);
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail<FileError>("cannot make the folder {}: {}", path.string(), error.message());
}

void create_folder_whole(const fs::path& path, std::initializer_list<std::string_view> last,
                         FunctionRef<void(const fs::path&)> fill) {
  fs::path target = on_disk([&] { return fs::weakly_canonical(fs::absolute(path)); });
  if (!target.has_filename()) target = target.parent_path();
  // A folder that is there may be a mount point or someone's working directory, so it stays.
  const bool exists = on_disk([&] { return fs::exists(target); });
  const fs::path draft =
      exists ? target / ".mpnet-partial"
             : target.parent_path() / fmt::format(".{}.mpnet-partial", target.filename().string());
  const auto require_room = [&] {
    if (!exists) return;
    const auto is_ours = [&](const fs::path& entry) { return entry == draft; };
    if (fs::is_directory(target) && std::ranges::all_of(entries_of(target), is_ours)) return;
    fail<FileError>("{} exists and is not an empty folder; choose another name, or remove it first",
                    path.string());
  };
  on_disk(require_room);
  make_folder(draft);
  const File held(draft, "rbe", path);
  held.claim(draft);
  const auto remove = [](const fs::path* folder) {
    std::error_code ignored;
    fs::remove_all(*folder, ignored);
  };
  const std::unique_ptr<const fs::path, decltype(remove)> unless_renamed(&draft, remove);
  for (const fs::path& entry : entries_of(draft)) on_disk([&] { return fs::remove_all(entry); });
  fill(draft);
  on_disk([&] {
    if (!exists) return fs::rename(draft, target);
    require_room();
    std::vector<fs::path> entries = entries_of(draft);
    std::ranges::sort(entries, {}, [&](const fs::path& entry) {
      const auto* const place = std::ranges::find(last, entry.filename().native());
      return place == last.end() ? -1 : place - last.begin();
    });
    for (const fs::path& entry : entries) fs::rename(entry, target / entry.filename());
  });
}

void fail_as_file_error(const fs::filesystem_error& error) {
  const fs::path& path = error.path2().empty() ? error.path1() : error.path2();
  fail<FileError>("cannot use '{}': {}", path.string(), error.code().message());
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
