#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace mpnet {

/// Positions count the tokens that are not padding, so even a typed <pad> shifts those after it.
inline void append_position_ids(std::span<const std::int32_t> sequence, std::int32_t padding_id,
                                std::vector<std::int32_t>& out) {
  std::int32_t last = padding_id;
  for (const std::int32_t id : sequence) out.push_back(id == padding_id ? padding_id : ++last);
}

}  // namespace mpnet
