#include "text/normalizer.h"

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "base/utf8.h"
#include "text/unicode.h"

namespace mpnet {
namespace {

bool is_printable_ascii(char byte) { return byte >= ' ' && byte <= '~'; }

std::size_t end_of_printable_ascii(std::string_view text, std::size_t at) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  for (std::uint64_t bytes = 0; at + sizeof bytes <= text.size(); at += sizeof bytes) {
    std::memcpy(&bytes, &text[at], sizeof bytes);
    // A byte above '~' or below ' ' sets its top bit in one of the three.
    if (((bytes | (bytes + kEachByte) | (bytes - ' ' * kEachByte)) & 0x80 * kEachByte) != 0) break;
  }
  while (at < text.size() && is_printable_ascii(text[at])) ++at;
  return at;
}

class Normalizer {
 public:
  Normalizer(const NormalizerOptions& options, NormalizedText& out)
      : options_(options),
        out_(out),
        properties_(unicode::property_table()),
        active_((options.clean_text ? unicode::kControl | unicode::kWhitespace : 0) |
                (options.space_ideographs ? unicode::kIdeograph : 0) |
                (options.strip_accents
                     ? unicode::kAccent | unicode::kDecomposes | unicode::kCombines
                     : 0) |
                (options.lowercase ? unicode::kHasLowercase : 0)) {}

  void run(std::string_view text, std::size_t at) {
    while (at < text.size()) {
      if (is_printable_ascii(text[at])) {
        const std::size_t end = end_of_printable_ascii(text, at);
        put_ascii(text.substr(at, end - at), at);
        at = end;
        continue;
      }
      const auto [code, size] = decode_utf8(text, at);
      if (size == 0) fail_as_not_utf8(text, at);
      put_character(code, {at, at + size});
      at += size;
    }
    flush_marks();
  }

 private:
  // A piece of a decomposed character, waiting to be put in canonical order.
  struct Mark {
    char32_t code;
    int combining_class;
    bool leads;  // It is the first piece of its character.
  };

  void put_ascii(std::string_view run, std::size_t at) {
    flush_marks();
    const std::size_t start = out_.bytes.size();
    out_.bytes += run;
    if (options_.lowercase) {
      std::transform(run.begin(), run.end(), &out_.bytes[start],
                     [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ' ') : c; });
    }
    if (!out_.track_origins) return;
    for (std::size_t i = at; i < at + run.size(); ++i) out_.origins.push_back({i, i + 1});
  }

  void put_character(char32_t code, Offsets origin) {
    const unsigned properties = properties_[code] & active_;
    if ((properties & unicode::kControl) != 0) return;
    if (properties == 0 || (properties & unicode::kWhitespace) != 0) {
      flush_marks();
      return append(properties == 0 ? code : U' ', origin);
    }
    const bool spaced = (properties & unicode::kIdeograph) != 0;
    if (spaced) put_character(U' ', origin);
    if (options_.strip_accents) {
      put_decomposed(code, origin);
    } else {
      put_lowercased(code, origin);
    }
    if (spaced) put_character(U' ', origin);
  }

  void put_decomposed(char32_t code, Offsets origin) {
    const unicode::Expansion pieces = unicode::decompose(code);
    for (std::size_t i = 0; i < pieces.count; ++i) {
      const int combining_class = unicode::combining_class(pieces.codes[i]);
      if (combining_class == 0) {
        flush_marks();
        put_unless_accent(pieces.codes[i], origin);
        continue;
      }
      if (marks_.empty()) mark_origins_.assign(1, origin);
      if (i == 0) mark_origins_.push_back(origin);
      marks_.push_back({pieces.codes[i], combining_class, i == 0});
    }
  }

  // The marks change places but the origins do not: as in the reference, each leading piece takes
  // the next one, and any other piece shares the one before it.
  void flush_marks() {
    if (marks_.empty()) return;
    if (marks_.size() > 1) {
      std::stable_sort(marks_.begin(), marks_.end(),
                       [](Mark a, Mark b) { return a.combining_class < b.combining_class; });
    }
    auto origin = mark_origins_.begin();
    for (const Mark& mark : marks_) put_unless_accent(mark.code, mark.leads ? *++origin : *origin);
    marks_.clear();
  }

  void put_unless_accent(char32_t code, Offsets origin) {
    if ((properties_[code] & unicode::kAccent) == 0) put_lowercased(code, origin);
  }

  void put_lowercased(char32_t code, Offsets origin) {
    if ((properties_[code] & active_ & unicode::kHasLowercase) == 0) return append(code, origin);
    const unicode::Expansion lower = unicode::lowercase(code);
    for (std::size_t i = 0; i < lower.count; ++i) append(lower.codes[i], origin);
  }

  void append(char32_t code, Offsets origin) {
    append_utf8(code, out_.bytes);
    if (out_.track_origins) out_.origins.resize(out_.bytes.size(), origin);
  }

  const NormalizerOptions& options_;
  NormalizedText& out_;
  std::span<const std::uint8_t> properties_;
  unsigned active_;  // The properties that these options act on.
  std::vector<Mark> marks_;
  std::vector<Offsets> mark_origins_;
};

}  // namespace

void fail_as_not_utf8(std::string_view text, std::size_t at) {
  fail<InputError>("byte {} (0x{:02X}) is not UTF-8", at + 1, static_cast<unsigned char>(text[at]));
}

void normalize(std::string_view text, Offsets part, const NormalizerOptions& options,
               NormalizedText& out) {
  out.bytes.clear();
  out.origins.clear();
  Normalizer(options, out).run(text.substr(0, part.end), part.begin);
}

}  // namespace mpnet
