#include "io/text_stream.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/names.h"
#include "base/utf8.h"
#include "mpnet/tables.h"

namespace mpnet {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kReadBytes = 1 << 16;
constexpr std::size_t kAbsent = std::string_view::npos;
constexpr std::string_view kWhitespace = " \t\r\n";

constexpr Names<const char*, 5> kByteOrderMarks{{{"\xEF\xBB\xBF", ""},
                                                 {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                 {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                 {"\xFF\xFE", "UTF-16LE"},
                                                 {"\xFE\xFF", "UTF-16BE"}}};

bool has_input(const File& file, int milliseconds) {
  pollfd request{file.descriptor(), POLLIN, 0};
  return poll(&request, 1, milliseconds) > 0;
}

}  // namespace

TextStream::TextStream(const std::filesystem::path& path,
                       const std::optional<std::string>& encoding, std::function<void()> on_wait)
    : file_(path == "-" ? File::standard_input() : File(path, "rbe")),
      on_wait_(std::move(on_wait)) {
  const auto may_become_a_mark = [&](const auto& mark) {
    return mark.first.size() > bytes_.size() && mark.first.starts_with(bytes_);
  };
  while (std::ranges::any_of(kByteOrderMarks, may_become_a_mark) && read_bytes()) {
  }
  choose_encoding(encoding);
  decode();
}

void TextStream::choose_encoding(const std::optional<std::string>& stated) {
  encoding_ = stated.value_or("");
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (!bytes_.starts_with(mark)) continue;
    bytes_.erase(0, mark.size());
    encoding_ = encoding;
    break;
  }
  if (encoding_.empty()) return;
  const iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail<InputError>("'{}' is not an encoding; 'iconv -l' lists them", encoding_);
  converter_.reset(converter);
}

bool TextStream::read_bytes() {
  if (ended_) return false;
  while (!has_input(file_, 100)) {
    if (on_wait_) on_wait_();
  }
  char buffer[kReadBytes];
  const ssize_t count = TEMP_FAILURE_RETRY(read(file_.descriptor(), buffer, sizeof buffer));
  if (count < 0) file_.fail_to("read");
  fingerprint_.add(std::string_view(buffer, count));
  bytes_.append(buffer, count);
  ended_ = count == 0;
  return !ended_;
}

// A character that a read has cut in two stays in `bytes_`.
void TextStream::decode() {
  if (!converter_) {
    text_ += bytes_;
    return bytes_.clear();
  }
  constexpr std::size_t kMostGrowth = 16;
  char* in = bytes_.data();
  std::size_t in_left = bytes_.size();
  std::size_t out_left = kMostGrowth * in_left;
  text_.resize(text_.size() + out_left);
  char* out = text_.data() + text_.size() - out_left;
  undecodable_ =
      iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ;
  text_.resize(text_.size() - out_left);
  bytes_.erase(0, bytes_.size() - in_left);
}

bool TextStream::read_more() {
  if (pending().size() > kLongestRecord)
    fail_at(line_, "this record is longer than the limit of {} MB", kLongestRecord >> 20);
  if (undecodable_ || !read_bytes()) {
    if (bytes_.empty()) return false;
    fail_at(line_ + std::ranges::count(pending(), ending_),
            "this is not {} text; name the file's encoding with --encoding", encoding_);
  }
  text_.erase(0, std::exchange(taken_, 0));
  decode();
  return true;
}

bool TextStream::ready() const {
  return ended_ || pending().find(ending_) != kAbsent || has_input(file_, 0);
}

std::string_view TextStream::take(std::size_t bytes) {
  const std::string_view taken = pending().substr(0, bytes);
  // UTF-16 can pass for UTF-8 but for its NUL bytes.
  const std::string_view valid =
      taken.substr(0, std::min(first_invalid_utf8(taken), taken.find('\0')));
  std::size_t line_start = 0;
  for (std::size_t end = 0; (end = valid.find(ending_, line_start)) != kAbsent; ++line_)
    line_start = end + 1;
  if (valid.size() < taken.size()) {
    fail_at(line_,
            "byte {} (0x{:02X}) is not UTF-8 text; remove it, or name the file's encoding with "
            "--encoding",
            valid.size() - line_start + 1, static_cast<unsigned char>(taken[valid.size()]));
  }
  taken_ += taken.size();
  return taken;
}

// Reads until `search` finds something in the new text, and gives its place in `pending`.
std::size_t TextStream::find(FunctionRef<std::size_t(std::string_view)> search, std::size_t most) {
  std::size_t searched = 0;
  do {
    if (const std::size_t at = search(pending().substr(searched)); at != kAbsent)
      return searched + at;
    searched = pending().size();
  } while (searched < most && read_more());
  return kAbsent;
}

char TextStream::first_character() {
  const std::size_t at = find([](auto text) { return text.find_first_not_of(kWhitespace); });
  return at == kAbsent ? '\0' : pending()[at];
}

char TextStream::skip_whitespace() {
  const char first = first_character();
  // A NUL is taken too, and so refused.
  take(std::min(pending().find_first_not_of(kWhitespace), pending().size()) +
       (first == '\0' ? 1 : 0));
  return first;
}

void TextStream::choose_line_ending(bool plain_text) {
  constexpr std::size_t kNearTheStart = 1 << 20;
  const std::size_t first = find([](auto text) { return text.find_first_of("\r\n"); });
  if (first == kAbsent || pending()[first] == '\n') return;
  const std::size_t feed = find([](auto text) { return text.find('\n'); }, first + kNearTheStart);
  const bool follows = feed != kAbsent && pending().find_first_not_of('\r', first) == feed;
  ending_ = follows || (plain_text && feed != kAbsent) ? '\n' : '\r';
}

std::optional<std::string_view> TextStream::next_line() {
  const std::size_t end = find([&](auto text) { return text.find(ending_); });
  if (pending().empty()) return std::nullopt;
  std::string_view line = take(end == kAbsent ? end : end + 1).substr(0, end);
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

std::string read_whole_text(const std::filesystem::path& path,
                            const std::optional<std::string>& encoding) {
  TextStream stream(path, encoding);
  while (stream.read_more()) {
  }
  return std::string(stream.take(SIZE_MAX));
}

}  // namespace mpnet
