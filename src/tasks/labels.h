#pragma once

#include <span>
#include <string>
#include <vector>

namespace mpnet {

/// A file's labels for each of its records, as they are written there.
using WrittenLabels = std::vector<std::vector<std::string>>;

bool all_among(const WrittenLabels& written, std::span<const std::string> names);

/// The labels' places among `names`. Either all are names or all are numbers, so that a name such
/// as "1" is never mistaken. Throws InputError, naming the record, for any other.
std::vector<std::vector<std::size_t>> label_ids(const WrittenLabels& written,
                                                std::span<const std::string> names);

}  // namespace mpnet
