#include "backends/cpu/strassen_product.h"

#include <algorithm>
#include <vector>

namespace mpnet::cpu {
namespace {

// A signed block of a matrix.
struct Term {
  std::size_t row;
  std::size_t column;
  bool negative = false;
};

using Terms = std::vector<Term>;

// Cuts each block of `outer` into four, and takes `inner` of those. Negative terms come last.
Terms nest(const Terms& outer, const Terms& inner) {
  Terms terms;
  for (const Term& o : outer) {
    for (const Term& i : inner) {
      terms.push_back({2 * o.row + i.row, 2 * o.column + i.column, o.negative != i.negative});
    }
  }
  std::stable_partition(terms.begin(), terms.end(), [](const Term& t) { return !t.negative; });
  return terms;
}

template <class Locate>
Blend blend_of(const Terms& terms, const Locate& locate) {
  Blend blend;
  for (const Term& term : terms) {
    blend.blocks[blend.count++] = locate(term);
    blend.subtracted += term.negative ? 1 : 0;
  }
  return blend;
}

}  // namespace

// (sum of left blocks) × (sum of right blocks) goes into each result block, with its sign. The
// first product to reach a result block is always a positive one.
struct StrassenProduct::Recipe {
  Terms left;
  Terms right;
  Terms result;
};

std::span<const StrassenProduct::Recipe> StrassenProduct::recipes_for(int levels) {
  constexpr bool kMinus = true;
  // Never destroyed, since a static object's destructor may still compute.
  static const auto& one =
      *new std::vector<Recipe>{{{{0, 0}, {1, 1}}, {{0, 0}, {1, 1}}, {{0, 0}, {1, 1}}},
                               {{{1, 0}, {1, 1}}, {{0, 0}}, {{1, 0}, {1, 1, kMinus}}},
                               {{{0, 0}}, {{0, 1}, {1, 1, kMinus}}, {{0, 1}, {1, 1}}},
                               {{{1, 1}}, {{1, 0}, {0, 0, kMinus}}, {{0, 0}, {1, 0}}},
                               {{{0, 0}, {0, 1}}, {{1, 1}}, {{0, 1}, {0, 0, kMinus}}},
                               {{{1, 0}, {0, 0, kMinus}}, {{0, 0}, {0, 1}}, {{1, 1}}},
                               {{{0, 1}, {1, 1, kMinus}}, {{1, 0}, {1, 1}}, {{0, 0}}}};
  static const auto& two = *[] {
    auto* recipes = new std::vector<Recipe>;
    for (const Recipe& o : one) {
      for (const Recipe& i : one) {
        recipes->push_back(
            {nest(o.left, i.left), nest(o.right, i.right), nest(o.result, i.result)});
      }
    }
    return recipes;
  }();
  return levels == 1 ? one : two;
}

StrassenProduct::StrassenProduct(Strided<const float> left, std::size_t rows,
                                 const PackedMatrix& right, const Output& output, int levels)
    : left_(left),
      rows_(rows),
      right_(right),
      output_(output),
      recipes_(recipes_for(levels)),
      side_(std::size_t{1} << levels),
      block_rows_(divide_up(rows, side_)),
      block_words_(right.format().words() / side_),
      operands_(recipes_.size() * block_rows_ * block_words_),
      offsets_(recipes_.size() * block_rows_),
      scales_(rows) {}

void StrassenProduct::prepare(std::size_t begin, std::size_t end) const {
  const RowFormat& format = right_.format();
  const std::size_t words = format.words();
  const Scratch<Word> quantized(side_ * words);
  const auto locate = [&](const Term& t) {
    return &quantized[t.row * words + t.column * block_words_];
  };

  for (std::size_t r = begin; r < end; ++r) {
    for (std::size_t block = 0; block < side_; ++block) {
      const std::size_t row = block * block_rows_ + r;
      if (row < rows_) {
        format.quantize(Side::left, left_.from(row), 1, {&quantized[block * words]}, &scales_[row]);
      } else {
        std::fill_n(&quantized[block * words], words, 0);
      }
    }
    for (std::size_t i = 0; i < recipes_.size(); ++i) {
      offsets_[i * block_rows_ + r] = format.kernel->blend->row(blend_of(recipes_[i].left, locate),
                                                                block_words_, operand_row(i, r));
    }
  }
}

void StrassenProduct::multiply(std::size_t begin, std::size_t end) const {
  const ProductKernel& kernel = *right_.format().kernel;
  const std::size_t width = kernel.panel_columns;
  const std::size_t block_sums = block_rows_ * width;
  const Scratch<Word> sums(side_ * side_ * block_sums);  // panels × rows × width
  const Scratch<Word> panel((block_words_ + 1) * width);
  Word* const panel_offsets = &panel[block_words_ * width];

  for (std::size_t first = begin * side_; first < end * side_; first += side_) {
    const auto locate = [&](const Term& t) {
      return &right_.panel(first + t.column)[t.row * block_words_ * width];
    };
    unsigned started = 0;  // A bit for each result block.
    for (std::size_t i = 0; i < recipes_.size(); ++i) {
      std::array<Target, 4> targets;
      std::size_t count = 0;
      for (const Term& term : recipes_[i].result) {
        const std::size_t block = term.column * side_ + term.row;
        const auto update = term.negative ? Target::Update::subtract : Target::Update::add;
        targets[count++] = {&sums[block * block_sums],
                            (started >> block & 1) == 0 ? Target::Update::assign : update};
        started |= 1U << block;
      }
      kernel.blend->panel(blend_of(recipes_[i].right, locate), block_words_, panel.data(),
                          panel_offsets);
      kernel.multiply({.left = operand_row(i, 0),
                       .left_stride = block_words_,
                       .left_offsets = &offsets_[i * block_rows_],
                       .rows = block_rows_,
                       .panel = panel.data(),
                       .panel_offsets = panel_offsets,
                       .words = block_words_,
                       .targets = {targets.data(), count}});
    }
    for (std::size_t p = 0; p < side_; ++p) {
      for (std::size_t r = 0; r < rows_; r += kFinishedTogether) {
        finish_panel(right_, first + p, &sums[p * side_ * block_sums + r * width], &scales_[r],
                     std::min(kFinishedTogether, rows_ - r), output_.from(r));
      }
    }
  }
}

}  // namespace mpnet::cpu
