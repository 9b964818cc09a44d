#include "text/unicode.h"

#include <utf8proc.h>

#include <string_view>

#include <algorithm>
#include <vector>

#include "text/unicode_tables.h"

namespace mpnet::unicode {
namespace {

utf8proc_int32_t signed_code(char32_t code) { return static_cast<utf8proc_int32_t>(code); }

std::vector<std::uint8_t> make_property_table() {
  std::vector<std::uint8_t> table(0x110000);
  const auto mark = [&](std::span<const Range> ranges, Property property) {
    for (const auto [first, last] : ranges) {
      for (char32_t code = first; code <= last; ++code) table[code] |= property;
    }
  };
  mark(kControlRanges, kControl);
  mark(kWhitespaceRanges, kWhitespace);
  mark(kPunctuationRanges, kPunctuation);
  mark(kIdeographRanges, kIdeograph);
  mark(kAccentRanges, kAccent);
  mark(kDecomposesRanges, kDecomposes);
  mark(kCombinesRanges, kCombines);
  mark(kHasLowercaseRanges, kHasLowercase);
  return table;
}

}  // namespace

std::span<const std::uint8_t> property_table() {
  // Never destroyed, since a static object's destructor may still tokenize.
  static const auto& table = *new std::vector(make_property_table());
  return table;
}

Expansion decompose(char32_t code) {
  if (!has(code, kDecomposes)) return {{code}, 1};
  utf8proc_int32_t codes[4] = {};
  int unused = 0;
  const auto count =
      utf8proc_decompose_char(signed_code(code), codes, 4, UTF8PROC_DECOMPOSE, &unused);
  Expansion expansion{{}, static_cast<std::size_t>(count)};
  std::copy_n(codes, 4, expansion.codes);
  return expansion;
}

Expansion lowercase(char32_t code) {
  if (!has(code, kHasLowercase)) return {{code}, 1};
  if (code == U'İ') return {{U'i', U'\u0307'}, 2};
  const auto lower = static_cast<char32_t>(utf8proc_tolower(signed_code(code)));
  if (lower != code) return {{lower}, 1};
  for (const auto [upper, recent] : kRecentLowercase) {
    if (upper == code) return {{recent}, 1};
  }
  return {{code}, 1};
}

int combining_class(char32_t code) {
  return has(code, kCombines) ? utf8proc_get_property(signed_code(code))->combining_class : 0;
}

bool is_symbol(char32_t code) {
  constexpr std::u32string_view kOthers = U"\u00AD²º〇µØŋƱ";
  const utf8proc_category_t category = utf8proc_category(signed_code(code));
  return (category >= UTF8PROC_CATEGORY_SM && category <= UTF8PROC_CATEGORY_SO) ||
         kOthers.find(code) != std::u32string_view::npos;
}

bool is_word_character(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(signed_code(code));
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC;
}

}  // namespace mpnet::unicode
