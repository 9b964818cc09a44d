#include <algorithm>

#include "base/utf8.h"
#include "text/character_map.h"
#include "text/segmenter.h"
#include "text/words.h"

namespace mpnet {
namespace {

constexpr std::string_view kSpaceMark = "▁";

// A trie of the vocabulary in one hash table. A node is its slot's index.
class PieceTrie {
 public:
  explicit PieceTrie(std::span<const VocabularyEntry> vocabulary) {
    std::size_t bytes = 2;
    for (const VocabularyEntry& entry : vocabulary) bytes += entry.token.size();
    slots_.resize(bytes);  // Shared prefixes leave most of them free.
    for (const auto& [token, id] : vocabulary) {
      std::uint32_t node = kRoot;
      for (const unsigned char byte : token) {
        const std::uint32_t child = slot_for(node, byte);
        slots_[child].parent = node;
        slots_[child].byte = byte;
        node = child;
      }
      if (node != kRoot) slots_[node].id = id;
    }
  }

  // Visits the id and the size of each piece that the text starts with, the shortest first.
  template <class Visit>
  void for_each_prefix(std::string_view text, const Visit& visit) const {
    std::uint32_t node = kRoot;
    for (std::size_t i = 0; i < text.size(); ++i) {
      node = slot_for(node, text[i]);
      if (slots_[node].parent == kFree) return;
      if (slots_[node].id != kNoPiece) visit(slots_[node].id, i + 1);
    }
  }

 private:
  static constexpr std::uint32_t kFree = -1;
  static constexpr std::uint32_t kRoot = -2;
  static constexpr std::uint32_t kNoPiece = (1 << 24) - 1;

  struct Slot {
    std::uint32_t parent = kFree;
    std::uint32_t byte : 8 = 0;
    std::uint32_t id : 24 = kNoPiece;
  };

  std::uint32_t slot_for(std::uint32_t parent, unsigned char byte) const {
    const std::uint64_t hash = (std::uint64_t{parent} << 8 | byte) * 0x9E3779B97F4A7C15 >> 32;
    std::uint32_t i = hash * slots_.size() >> 32;
    while (slots_[i].parent != kFree && (slots_[i].parent != parent || slots_[i].byte != byte)) {
      if (++i == slots_.size()) i = 0;
    }
    return i;
  }

  std::vector<Slot> slots_;
};

// SentencePiece's normaliser, words between spaces, and the likeliest way to split each.
class UnigramSegmenter final : public Segmenter {
 public:
  UnigramSegmenter(const TokenizerSpec& spec, const UnigramSpec& unigram)
      : spec_(spec),
        unigram_(unigram),
        map_(unigram.character_map),
        trie_(spec.vocabulary),
        unknown_score_(std::ranges::min(unigram.scores) - 10) {}

  void normalize(std::string_view text, Offsets part, NormalizedText& out) const override {
    if (!spec_.normalizer.lowercase) return map_.normalize(text, part, out);
    NormalizedText lower{.bytes = {}, .track_origins = out.track_origins};
    mpnet::normalize(text, part,
                     {.clean_text = false, .space_ideographs = false, .strip_accents = false},
                     lower);
    map_.normalize(lower.bytes, {0, lower.bytes.size()}, out);
    for (Offsets& origin : out.origins) origin = lower.origin_of(origin);
  }

  void split(const NormalizedText& text, Offsets part, Pieces& out) const override {
    Lattice lattice;
    for_each_word<unicode::kWhitespace>(text.bytes, part, [&](Offsets word) {
      // A typed mark starts a word, as a space does.
      for (bool first = true; word.begin < word.end; first = false) {
        const std::string_view rest(text.bytes.data() + word.begin, word.size());
        const std::size_t size = std::min(rest.size(), rest.find(kSpaceMark, 1));
        const bool marked = first && unigram_.add_prefix_space && !rest.starts_with(kSpaceMark);
        lattice.word.assign(marked ? kSpaceMark : "").append(rest.substr(0, size));
        solve(lattice);
        push_path(lattice, text, word.begin, marked ? kSpaceMark.size() : 0, out);
        ++out.word;
        word.begin += size;
      }
    });
  }

  bool can_cut_before(char32_t code) const override { return code == ' '; }

  std::string join(std::span<const std::string_view> tokens) const override {
    std::string text;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      std::string_view token = tokens[i];
      for (std::size_t at = 0; (at = token.find(kSpaceMark)) != std::string_view::npos;
           token.remove_prefix(at + kSpaceMark.size())) {
        text.append(token.substr(0, at)).append(i == 0 && unigram_.add_prefix_space ? "" : " ");
      }
      text += token;
    }
    return text;
  }

 private:
  // The last piece of the best way to reach a byte.
  struct Step {
    double score = 0;
    std::int32_t id = 0;
    std::uint32_t size = 0;  // 0 if there is no way yet.
  };

  struct Lattice {
    std::string word;
    std::vector<Step> steps;
    std::vector<std::size_t> ends;  // Of the best path's pieces, the last first.
  };

  // Viterbi's algorithm. The first candidate wins a tie.
  void solve(Lattice& lattice) const {
    const std::string_view word = lattice.word;
    std::vector<Step>& steps = lattice.steps;
    steps.assign(word.size() + 1, {});
    for (std::size_t at = 0, character = 0; at < word.size(); at += character) {
      const auto offer = [&](std::int32_t id, std::size_t size, double score) {
        const Step step{score + steps[at].score, id, static_cast<std::uint32_t>(size)};
        if (steps[at + size].size == 0 || step.score > steps[at + size].score)
          steps[at + size] = step;
      };
      character = decode_utf8(word, at).size;
      bool known = false;
      trie_.for_each_prefix(word.substr(at), [&](std::int32_t id, std::size_t size) {
        offer(id, size, unigram_.scores[id]);
        known |= size == character;
      });
      if (!known) offer(unigram_.unknown_id, character, unknown_score_);
    }

    lattice.ends.clear();
    bool after_is_unknown = false;
    for (std::size_t end = word.size(); end > 0; end -= steps[end].size) {
      const bool unknown = steps[end].id == unigram_.unknown_id;
      if (!unknown || !after_is_unknown) lattice.ends.push_back(end);  // Unknown neighbours merge.
      after_is_unknown = unknown;
    }
  }

  // The word starts at byte `start` of the text. An added mark lies on its first character.
  static void push_path(const Lattice& lattice, const NormalizedText& text, std::size_t start,
                        std::size_t added, Pieces& out) {
    std::size_t begin = 0;
    for (auto end = lattice.ends.rbegin(); end != lattice.ends.rend(); begin = *end++) {
      const Offsets place{start + std::max(begin, added) - added,
                          start + std::max(*end, added + 1) - added};
      out.push(lattice.steps[*end].id, text.origin_of(place));
    }
  }

  const TokenizerSpec& spec_;
  const UnigramSpec& unigram_;
  CharacterMap map_;
  PieceTrie trie_;
  double unknown_score_;
};

}  // namespace

std::unique_ptr<Segmenter> make_unigram_segmenter(const TokenizerSpec& spec,
                                                  const UnigramSpec& unigram) {
  return std::make_unique<UnigramSegmenter>(spec, unigram);
}

}  // namespace mpnet
