#include "tasks/chunks.h"

namespace mpnet {

std::vector<Chunk> chunks_in(std::span<const std::string> labels) {
  const auto among = [](char prefix, std::string_view prefixes) {
    return prefixes.contains(prefix);
  };
  std::vector<Chunk> chunks;
  bool open = false;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::string& label = labels[i];
    const bool prefixed = label.size() > 2 && label[1] == '-' && among(label[0], "BIESLU");
    const char prefix = prefixed ? label[0] : 'I';
    const std::string type = label.substr(prefixed ? 2 : 0);
    if (label != "O") {
      if (!open || among(prefix, "BSU") || chunks.back().type != type)
        chunks.push_back({type, {i, i}});
      chunks.back().words.end = i + 1;
    }
    open = label != "O" && among(prefix, "BI");
  }
  return chunks;
}

}  // namespace mpnet
