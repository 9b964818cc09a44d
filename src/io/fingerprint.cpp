#include "io/fingerprint.h"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace mpnet {

struct Fingerprint::State : XXH3_state_t {};

Fingerprint::Fingerprint() : state_(std::make_shared<State>()) { XXH3_128bits_reset(state_.get()); }

void Fingerprint::add(std::string_view bytes) {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
}

void Fingerprint::add(const MappedFile& file) {
  constexpr std::size_t kAtOnce = 8 << 20;
  file.require_unchanged();
  for (std::size_t first = 0; first < file.text().size(); first += kAtOnce) {
    const std::string_view part = file.text().substr(first, kAtOnce);
    add(part);
    file.evict(std::as_bytes(std::span(part)));
  }
}

std::string Fingerprint::hexadecimal() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace mpnet
