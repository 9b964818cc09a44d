#pragma once

#include <cstddef>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace mpnet {

/// An open file whose every failure throws FileError with its name and the cause.
class File {
 public:
  /// `mode` is fopen's. Errors call the file `name`, or else by its path.
  File(const std::filesystem::path& path, const char* mode, std::string name = {});

  /// For writing and reading, in the nearest folder above `path` that exists. It has no name
  /// there, so not even a kill leaves it behind.
  static File unnamed_near(const std::filesystem::path& path);
  /// The same in `folder`, or nothing if its file system has no files that start without a name.
  static std::optional<File> unnamed_in(const std::filesystem::path& folder, std::string name);
  static File standard_input();
  static File standard_output();

  const std::string& name() const { return name_; }
  int descriptor() const { return fileno(stream_.get()); }

  /// Fills as much of `buffer` as the file has left.
  std::string_view read(std::span<char> buffer);
  std::string read_all();
  /// Fills all of `buffer`, from bytes that have been flushed. It does not move the position.
  void read_at(std::size_t offset, std::span<std::byte> buffer) const;
  std::size_t size() const;

  void write(std::string_view bytes);
  void stop_buffering() const { std::setvbuf(stream_.get(), nullptr, _IONBF, 0); }
  void flush();
  /// Also waits until the bytes are on the disk.
  void sync();
  void truncate(std::size_t size) const;

  /// False if another process has the lock. Closing the file releases it, even by a kill.
  bool try_lock() const;
  /// Throws unless it gets the lock, and `path` is still this file's name.
  void claim(const std::filesystem::path& path) const;

  /// Call it before writing, so that a private file's successor is never readable to others.
  void inherit_permissions(const std::filesystem::path& from) const;

  /// Throws for the system call that has just failed.
  [[noreturn]] void fail_to(std::string_view verb) const;

 private:
  File(std::FILE* stream, std::string name);

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
  std::string name_;
};

template <class T>
std::string_view raw_bytes(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// Whether it is a pipe, a device or a socket.
bool is_stream(const std::filesystem::path& path);

/// Whether writing to `output` would replace `input`, which may be "-" for standard input.
bool is_input(const std::filesystem::path& output, const std::filesystem::path& input);

/// The file that writing to `path` would replace, through any links.
std::filesystem::path resolve_output(const std::filesystem::path& path);

/// What to do where a path to be written is a symbolic link.
enum class Links { follow, replace };

/// Writes a file beside `path` and then renames it, so that readers see all of the old or all of
/// the new. A device or a pipe is written directly.
void replace_file(const std::filesystem::path& path, FunctionRef<void(File&)> write,
                  Links links = Links::follow);

/// The files that `write` replaces, on this thread, take their places only once all are on the
/// disk. If `key` is one of them it is absent meanwhile, so that nothing loads a mixture of old and
/// new. A call within another joins that one.
void replace_together(FunctionRef<void()> write, const std::filesystem::path& key = {});

/// Throws now what `replace_file` would throw on opening.
void check_replaceable(const std::filesystem::path& path);

/// Makes the folder and its parents, unless they exist.
void make_folder(const std::filesystem::path& path);

/// Has `fill` write into a temporary folder, and then renames that to `path`. If `path` is an empty
/// folder the files move into it, ending with those in `last`. If it is anything else, this throws.
/// It removes what a killed call has left.
void create_folder_whole(const std::filesystem::path& path,
                         std::initializer_list<std::string_view> last,
                         FunctionRef<void(const std::filesystem::path&)> fill);

[[noreturn]] void fail_as_file_error(const std::filesystem::filesystem_error& error);

/// Calls `action`, and makes a failure of std::filesystem's a FileError.
template <class Action>
auto on_disk(const Action& action) {
  try {
    return action();
  } catch (const std::filesystem::filesystem_error& error) {
    fail_as_file_error(error);
  }
}

/// A whole file, read-only, in the address space.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::span<std::byte> bytes() const { return bytes_; }
  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
  }

  /// Throws FileError if the file has been written to, after which the mapping shows other bytes,
  /// or none. Deleting it, or renaming another over it, is no harm.
  void require_unchanged() const;

  /// Takes a part out of the process's resident memory. It stays readable. Other memory is left
  /// alone.
  void evict(std::span<const std::byte> part) const;

 private:
  File file_;
  std::timespec modified_{};
  std::span<std::byte> bytes_;
};

}  // namespace mpnet
