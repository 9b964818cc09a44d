#include "tasks/embedding_chunks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "base/fail.h"
#include "tasks/spans.h"
#include "tasks/windows.h"
#include "text/encoding.h"

namespace mpnet {
namespace {

using Place = Chunks::Place;

std::string_view part(std::string_view text, Offsets bytes) {
  return text.substr(bytes.begin, bytes.size());
}

// Cuts a text that does not fit. Positions are in its pieces.
class Cutter {
 public:
  Cutter(const EmbeddingCall& call, std::string_view text)
      : call_(call),
        text_(text),
        pieces_(call.model.tokenizer.split(text, OffsetUnit::bytes, true)),
        starts_(word_starts(text, pieces_)),
        capacity_(call.max_length - call.encode("").ids.size()),
        stride_(stride_for(call.stride, capacity_)) {
    require_stride_below(stride_, capacity_);
    starts_.push_back(pieces_.size());
  }

  std::vector<Place> cut() const {
    std::vector<Place> places;
    for (Offsets chunk; chunk.end < pieces_.size();) {
      call_.model.network.engine().pool().check_interrupt();
      chunk.end = end_after(chunk);
      places.push_back({.bytes = bytes_of(chunk), .tokens = chunk.size()});
      // The next starts at the first word within the stride of this one's end.
      const std::size_t earliest = chunk.end - std::min(stride_, chunk.size() - 1);
      chunk.begin = std::min(chunk.end, *std::ranges::lower_bound(starts_, earliest));
    }
    return places;
  }

 private:
  // Past the last chunk's end: at the last word that fits, or else inside a word.
  std::size_t end_after(Offsets last) const {
    const std::size_t least = last.end + 1;
    for (std::size_t limit = last.begin + capacity_;; --limit) {
      const std::size_t word = *std::prev(std::ranges::upper_bound(starts_, limit));
      const std::size_t end = word >= least ? word : std::min(limit, pieces_.size());
      // Out of its context a chunk's first word may take another piece or two.
      if (end <= least || !call_.encode(part(text_, bytes_of({last.begin, end}))).truncated)
        return end;
    }
  }

  Offsets bytes_of(Offsets chunk) const {
    return {chunk.begin == 0 ? 0 : pieces_.offsets[chunk.begin].begin,
            chunk.end == pieces_.size() ? text_.size() : pieces_.offsets[chunk.end - 1].end};
  }

  const EmbeddingCall& call_;
  std::string_view text_;
  Pieces pieces_;
  std::vector<std::size_t> starts_;  // Of the words, and then the end.
  std::size_t capacity_;
  std::size_t stride_;
};

std::vector<Place> places_in(const EmbeddingCall& call, std::string_view text) {
  std::vector<Place> places;
  if (call.encode(text).truncated) places = Cutter(call, text).cut();
  if (places.empty()) {
    const std::size_t tokens = call.model.tokenizer.split(text, OffsetUnit::none, false).size();
    places.push_back({.bytes = {0, text.size()}, .tokens = tokens});
  }
  std::vector<Offsets> characters(std::from_range, std::views::transform(places, &Place::bytes));
  convert_to_code_points(text, characters);
  for (std::size_t i = 0; i < places.size(); ++i) places[i].characters = characters[i];
  return places;
}

void average(const Chunks& chunks, Offsets rows, bool unit_length, std::span<float> out) {
  std::vector<double> sums(out.size());
  double tokens = 0;
  for (std::size_t r = rows.begin; r < rows.end; ++r) {
    const auto weight = static_cast<double>(chunks.places[r].tokens);
    for (std::size_t c = 0; c < sums.size(); ++c) sums[c] += weight * chunks.vectors.row(r)[c];
    tokens += weight;
  }
  const double length = std::sqrt(std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0));
  const double divisor = unit_length && length > 0 ? length : tokens;
  for (std::size_t c = 0; c < sums.size(); ++c) out[c] = static_cast<float>(sums[c] / divisor);
}

}  // namespace

std::size_t tokens_in_chunks(const EmbeddingCall& call, std::string_view text) {
  const std::size_t added = call.encode("").ids.size();
  std::size_t tokens = 0;
  for (const Place& place : places_in(call, text)) tokens += added + place.tokens;
  return tokens;
}

Chunks embed_chunks(const EmbeddingCall& call, const Texts& texts) {
  std::vector<std::vector<Place>> places(texts.size());
  call.model.network.engine().pool().for_each_task(texts.size(), [&](std::size_t i) {
    places[i] = naming_input("text", i, [&] { return places_in(call, texts[i]); });
  });
  Chunks chunks;
  std::vector<std::string_view> parts;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    for (Place place : places[i]) {
      place.text = i;
      chunks.places.push_back(place);
      parts.push_back(part(texts[i], place.bytes));
    }
  }

  EmbeddingCall for_parts = call;
  for_parts.overflow = Overflow::truncate;
  for_parts.on_progress = [&](Progress progress) {
    progress.texts = progress.texts * texts.size() / parts.size();
    progress.total = texts.size();
    if (call.on_progress) call.on_progress(progress);
  };
  chunks.vectors = embed_texts(for_parts, parts);
  return chunks;
}

Matrix embed_by_mean(const EmbeddingCall& call, const Texts& texts) {
  const Chunks chunks = embed_chunks(call, texts);
  Matrix vectors(texts.size(), chunks.vectors.columns());
  Offsets rows;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    rows.begin = rows.end;
    while (rows.end < chunks.places.size() && chunks.places[rows.end].text == i) ++rows.end;
    if (rows.size() == 1) {
      std::ranges::copy(chunks.vectors.row(rows.begin), vectors.row(i).begin());
    } else {
      average(chunks, rows, call.ending.unit_length, vectors.row(i));
    }
  }
  return vectors;
}

}  // namespace mpnet
