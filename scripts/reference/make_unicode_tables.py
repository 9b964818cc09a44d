"""Writes src/text/unicode_tables.h by asking `tokenizers` about every character."""

import subprocess
import textwrap
import unicodedata
from collections.abc import Callable
from pathlib import Path

import tokenizers
from tokenizers import normalizers, pre_tokenizers

OUTPUT = Path(__file__).parents[2] / "src/text/unicode_tables.h"
CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF]


def bert_step(step: str) -> Callable[[str], str]:
    steps = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    normalizer = normalizers.BertNormalizer(**{name: name == step for name in steps})
    return lambda text: str(normalizer.normalize_str(text))


clean = bert_step("clean_text")
space_ideographs = bert_step("handle_chinese_chars")
strip_accents = bert_step("strip_accents")
lowercase = bert_step("lowercase")
decompose = normalizers.NFD().normalize_str
split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str


def combines(character: str) -> bool:
    """Whether it changes places with a mark of the lowest or of the highest class."""
    probes = (character + "\u0334", "\u0345" + character)
    return decompose(character) == character and any(decompose(p) != p for p in probes)


PROPERTIES: dict[str, Callable[[str], bool]] = {
    "Control": lambda c: clean(c) == "",
    "Whitespace": lambda c: len(split(f"a{c}a")) == 2,
    "Punctuation": lambda c: len(split(f"a{c}a")) == 3,
    "Ideograph": lambda c: space_ideographs(c) != c,
    "Accent": lambda c: decompose(c) == c and strip_accents(c) == "",
    "Decomposes": lambda c: decompose(c) != c,
    "Combines": combines,
    "HasLowercase": lambda c: lowercase(c) != c,
}


def ranges_where(has_property: Callable[[str], bool]) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    for code in (ord(c) for c in CHARACTERS if has_property(c)):
        first = ranges.pop()[0] if ranges and ranges[-1][1] == code - 1 else code
        ranges.append((first, code))
    return ranges


def table(element: str, name: str, pairs: list[tuple[int, int]]) -> str:
    items = " ".join(f"{{0x{a:X},0x{b:X}}}," for a, b in pairs)
    body = textwrap.fill(items, 100, initial_indent="    ", subsequent_indent="    ")
    return f"inline constexpr {element} k{name}[] = {{\n{body}\n}};\n"


def main() -> None:
    # Debian 12's utf8proc knows Unicode 15, so Python's tables must not be newer.
    if int(unicodedata.unidata_version.split(".")[0]) > 15:
        raise SystemExit("run this with Python 3.12 or older")
    recent = [(ord(c), ord(lowercase(c))) for c in CHARACTERS if c == c.lower() != lowercase(c)]
    tables = [table("Range", f"{name}Ranges", ranges_where(p)) for name, p in PROPERTIES.items()]
    OUTPUT.write_text(
        f"// Written by scripts/reference/{Path(__file__).name}"
        f" from tokenizers {tokenizers.__version__}.\n\n"
        "#pragma once\n\nnamespace mpnet::unicode {\n\n"
        "struct Range { char32_t first; char32_t last; };\n\n"
        "struct CasePair { char32_t upper; char32_t lower; };\n\n"
        "// clang-format off\n"
        + "\n".join(tables)
        + "\n/// Pairs that the oldest supported utf8proc does not know.\n"
        + table("CasePair", "RecentLowercase", recent)
        + "// clang-format on\n\n}  // namespace mpnet::unicode\n"
    )
    subprocess.run(["clang-format", "-i", OUTPUT], check=True)


if __name__ == "__main__":
    main()
