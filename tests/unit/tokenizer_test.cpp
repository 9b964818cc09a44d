// Properties of our own. tests/cli/test_tokenizer.py compares with the `tokenizers` library.

#include <gtest/gtest.h>
#include <mpnet/mpnet.h>
#include <rapidcheck.h>

#include "text/word_piece.h"

namespace mpnet {
namespace {

const MPNetTokenizer& tokenizer() {
  static const auto tiny = MPNetTokenizer::from_pretrained(MPNET_TINY_MODEL);
  return tiny;
}

rc::Gen<std::string> joined(const std::vector<std::string>& parts) {
  return rc::gen::map(rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(parts)),
                      [](const std::vector<std::string>& chosen) {
                        std::string text;
                        for (const std::string& part : chosen) text += part;
                        return text;
                      });
}

rc::Gen<std::string> texts() {
  return joined({"the", "Ferry", "s", " ", "\n", ",", "<mask>", "<s>", "<", "é", "\u0301", "渡",
                 "\u200b", "한"});
}

TEST(Tokenizer, CuttingKeepsTheStartOfTheUncutIds) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = *rc::gen::scale(30, texts());
    const auto limit = *rc::gen::inRange<std::size_t>(2, 1500);
    Encoding expected = tokenizer().encode(text);
    const Encoding cut = tokenizer().encode(text, {.max_length = limit});
    RC_ASSERT(cut.truncated == (expected.ids.size() > limit));
    if (cut.truncated)
      expected.ids.erase(expected.ids.begin() + static_cast<long>(limit) - 1,
                         expected.ids.end() - 1);
    RC_ASSERT(cut.ids == expected.ids);
    RC_ASSERT(cut.offsets.size() == cut.ids.size());
  }));
}

TEST(Tokenizer, ByteOffsetsPickOutTheWords) {
  const std::string text = "é  the<mask>";
  const Encoding encoding = tokenizer().encode(text, {.offsets = OffsetUnit::bytes});
  EXPECT_EQ(encoding.offsets, (std::vector<Offsets>{{0, 0}, {0, 2}, {4, 7}, {7, 13}, {0, 0}}));
}

TEST(Tokenizer, AnyBytesGiveIdsOrAnInputError) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    try {
      RC_ASSERT(tokenizer().encode(bytes).ids.size() >= 2U);
    } catch (const InputError& error) {
      RC_ASSERT(std::string(error.what()).ends_with("is not UTF-8"));
    }
  }));
}

// The byte at the end would be an error if it were read.
TEST(Tokenizer, StopsReadingAtTheLimit) {
  for (const std::string unit : {"the ", "渡", ",", ">", "<s>"}) {
    std::string text;
    while (text.size() < 100'000) text += unit;
    text += '\xFF';
    EXPECT_EQ(tokenizer().encode(text, {.max_length = 512}).ids.size(), 512) << unit;
    EXPECT_THROW(tokenizer().encode(text), InputError);
  }
}

TEST(WordPieceTable, FindsWhatAPlainSearchFinds) {
  EXPECT_TRUE(rc::check([] {
    const auto word = rc::gen::scale(0.2, joined({"a", "b", "aaaaaaa", std::string(1, '\0')}));
    std::vector<VocabularyEntry> vocabulary;
    const std::string text = *word + "a";
    for (const std::string& token : *rc::gen::container<std::vector<std::string>>(word)) {
      vocabulary.push_back(
          {text.substr(0, *rc::gen::inRange(0, 40)) + token.substr(0, token.size() / 8), 0});
    }
    std::size_t longest = 0;
    for (const auto& entry : vocabulary) {
      if (text.starts_with(entry.token)) longest = std::max(longest, entry.token.size());
    }
    const std::string padded = text + std::string(WordPieceTable::kOverread, 'a');
    RC_ASSERT(WordPieceTable(vocabulary, "").longest_piece({padded.data(), text.size()}).size ==
              longest);
  }));
}

}  // namespace
}  // namespace mpnet
