#pragma once

#include <iconv.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "io/file.h"
#include "io/fingerprint.h"

namespace mpnet {

/// A file or a pipe as UTF-8, less its byte-order mark, from which records are taken in order. A
/// view lasts until the next call that reads.
class TextStream {
 public:
  /// "-" is standard input. `on_wait` is called ten times a second while a pipe is silent.
  explicit TextStream(const std::filesystem::path& path,
                      const std::optional<std::string>& encoding = {},
                      std::function<void()> on_wait = {});

  const std::string& name() const { return file_.name(); }
  std::size_t line() const { return line_; }  ///< The one that `pending` starts on, from 1.
  std::string hash() const { return fingerprint_.hexadecimal(); }

  /// What has been read but not taken.
  std::string_view pending() const { return std::string_view(text_).substr(taken_); }
  /// Adds to that, or says that the file has ended. Throws if it is already longer than any record.
  bool read_more();
  bool ready() const;

  /// Throws unless the bytes are UTF-8 text.
  std::string_view take(std::size_t bytes);

  /// Takes any whitespace, and gives the character after it, or 0 at the end.
  char skip_whitespace();
  /// The same, but it takes nothing.
  char first_character();

  /// Lines end in LF or CRLF, or in CR if the first line does. Plain text may hold a stray CR, so
  /// for that the file must also have no LF near its start.
  void choose_line_ending(bool plain_text);
  /// Without its ending.
  std::optional<std::string_view> next_line();

  template <class... Args>
  [[noreturn]] void fail_at(std::size_t line, fmt::format_string<Args...> format,
                            Args&&... args) const {
    fail<InputError>("{}, line {}: {}", name(), line,
                     fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  bool read_bytes();
  void choose_encoding(const std::optional<std::string>& stated);
  void decode();
  std::size_t find(FunctionRef<std::size_t(std::string_view)> search, std::size_t most = SIZE_MAX);

  File file_;
  std::function<void()> on_wait_;
  Fingerprint fingerprint_;
  bool ended_ = false;

  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string bytes_;  // Read, but not yet decoded.
  bool undecodable_ = false;

  std::string text_;
  std::size_t taken_ = 0;
  std::size_t line_ = 1;
  char ending_ = '\n';
};

}  // namespace mpnet
