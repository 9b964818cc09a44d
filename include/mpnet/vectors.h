#pragma once

// Comparing vectors. Of the settings, these read `threads` and `check_interrupt`. A score has the
// same bits whatever else is in the call.

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "mpnet/matrix.h"
#include "mpnet/settings.h"

namespace mpnet {

/// As in sentence-transformers, the two distances are negated, so that higher is always closer.
enum class Similarity { cosine, dot, euclidean, manhattan };

Similarity parse_similarity(std::string_view name);
std::string_view to_string(Similarity function);

/// A label, a document or a choice, by its place in its list.
struct Scored {
  std::size_t index = 0;
  float score = 0;

  bool operator==(const Scored&) const = default;
};

/// The best `count` scores, the greatest first and of equals the earliest.
std::vector<Scored> top_k(std::span<const float> scores, std::size_t count);

/// Every row of `a` against every row of `b`.
Matrix similarity(MatrixView a, MatrixView b, Similarity function = Similarity::cosine,
                  const Settings& settings = {});

/// Each row of `a` against the same row of `b`.
std::vector<float> paired_similarity(MatrixView a, MatrixView b,
                                     Similarity function = Similarity::cosine);

/// For each query, exactly the `count` closest rows of the corpus, in the order of `top_k`. It
/// reads the corpus in place. Throws InputError for a vector that is not finite.
std::vector<std::vector<Scored>> search(MatrixView queries, MatrixView corpus, std::size_t count,
                                        Similarity function = Similarity::cosine,
                                        const Settings& settings = {});

}  // namespace mpnet
