#include "tasks/labels.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/fail.h"

namespace mpnet {
namespace {

std::map<std::string, std::size_t> places_of(std::span<const std::string> names, bool by_name) {
  std::map<std::string, std::size_t> places;
  for (std::size_t id = 0; id < names.size(); ++id)
    places.emplace(by_name ? names[id] : std::to_string(id), id);
  return places;
}

std::size_t count_known(const WrittenLabels& written,
                        const std::map<std::string, std::size_t>& places) {
  return std::ranges::count_if(written, [&](const auto& labels) {
    return std::ranges::all_of(labels,
                               [&](const std::string& label) { return places.contains(label); });
  });
}

}  // namespace

bool all_among(const WrittenLabels& written, std::span<const std::string> names) {
  return count_known(written, places_of(names, true)) == written.size();
}

std::vector<std::vector<std::size_t>> label_ids(const WrittenLabels& written,
                                                std::span<const std::string> names) {
  constexpr std::size_t kShown = 20;
  const auto by_name = places_of(names, true);
  const auto by_number = places_of(names, false);
  // The reading that fits more records, so that an error points at the odd one out.
  const auto& places =
      count_known(written, by_name) >= count_known(written, by_number) ? by_name : by_number;
  std::vector<std::vector<std::size_t>> ids(written.size());
  for (std::size_t r = 0; r < written.size(); ++r) {
    for (const std::string& label : written[r]) {
      const auto found = places.find(label);
      if (found == places.end()) {
        fail<InputError>(
            "record {}: the label is '{}', but labels must all be numbers from 0 to {}, or all be "
            "among: {}{}",
            r + 1, label, names.size() - 1,
            fmt::join(names.first(std::min(kShown, names.size())), ", "),
            names.size() > kShown ? ", ..." : "");
      }
      ids[r].push_back(found->second);
    }
  }
  return ids;
}

}  // namespace mpnet
