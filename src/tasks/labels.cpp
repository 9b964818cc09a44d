#include "tasks/labels.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "base/function_ref.h"
#include "tasks/examples.h"

namespace mpnet {
namespace {

using Places = std::map<std::string, std::size_t>;
using LabelsOf = FunctionRef<std::span<const std::string>(const Example&)>;

constexpr auto written = [](const Example& example) { return std::span(example.labels); };

Places places_of(std::span<const std::string> names, bool by_name) {
  Places places;
  for (std::size_t id = 0; id < names.size(); ++id)
    places.emplace(by_name ? names[id] : std::to_string(id), id);
  return places;
}

std::size_t count_known(const Examples& examples, LabelsOf labels_of, const Places& places) {
  return std::ranges::count_if(examples, [&](const Example& example) {
    return std::ranges::all_of(labels_of(example),
                               [&](const std::string& label) { return places.contains(label); });
  });
}

LabelIds ids_of(const Examples& examples, LabelsOf labels_of, const Places& places,
                std::span<const std::string> names) {
  constexpr std::size_t kShown = 20;
  LabelIds ids(examples.size());
  for (std::size_t i = 0; i < examples.size(); ++i) {
    naming_example(examples, i, [&] {
      for (const std::string& label : labels_of(examples[i])) {
        if (!places.contains(label)) {
          fail<InputError>(
              "the label '{}' was not seen in training; labels must all be {}", label,
              places.contains(names[0])
                  ? "among: " + short_list(names, kShown)
                  : fmt::format("numbers from 0 to {}, or all be names", names.size() - 1));
        }
        ids[i].push_back(places.at(label));
      }
    });
  }
  return ids;
}

}  // namespace

std::optional<double> number_in(const std::string& label) {
  double value = 0;
  const auto [end, error] = std::from_chars(label.data(), label.data() + label.size(), value);
  return error == std::errc{} && *end == 0 && !std::isnan(value) ? std::optional(value)
                                                                 : std::nullopt;
}

bool are_numbers(std::span<const std::string> names) {
  return std::ranges::all_of(names, [](const auto& name) { return number_in(name).has_value(); });
}

std::string short_list(std::span<const std::string> names, std::size_t most) {
  return fmt::format("{}{}", fmt::join(names.first(std::min(most, names.size())), ", "),
                     names.size() > most ? ", ..." : "");
}

bool are_indicators(const Examples& examples, std::size_t classes) {
  return std::ranges::all_of(examples, [&](const Example& example) {
    return example.labels.size() == classes &&
           std::ranges::all_of(example.labels, [](const auto& x) { return x == "0" || x == "1"; });
  });
}

void require_one_label_each(const Examples& examples) {
  for (std::size_t i = 0; i < examples.size(); ++i) {
    if (const std::size_t count = examples[i].labels.size(); count != 1)
      naming_example(examples, i, [&] {
        fail<InputError>("it has {} labels, but this model gives one", count);
      });
  }
}

LabelIds named_ids(const Examples& examples, std::span<const std::string> names) {
  return ids_of(examples, written, places_of(names, true), names);
}

LabelIds tag_ids(const Examples& examples, std::span<const std::string> names) {
  if (are_numbers(names)) return named_ids(examples, names);
  const Places by_name = places_of(names, true);
  const Places by_number = places_of(names, false);
  // The reading that fits more examples, so that an error points at the odd one out.
  const bool named =
      count_known(examples, written, by_name) >= count_known(examples, written, by_number);
  return ids_of(examples, written, named ? by_name : by_number, names);
}

LabelIds class_ids(const Examples& examples, std::span<const std::string> names, bool several) {
  const Places by_name = places_of(names, true);
  const auto spelt_out = [](const Example& example) { return std::span(&*example.label_text, 1); };
  if (std::ranges::all_of(examples, [](const Example& x) { return x.label_text.has_value(); }) &&
      2 * count_known(examples, spelt_out, by_name) > examples.size()) {
    return ids_of(examples, spelt_out, by_name, names);
  }
  if (several && are_indicators(examples, names.size())) {
    LabelIds ids(examples.size());
    for (std::size_t i = 0; i < examples.size(); ++i) {
      for (std::size_t id = 0; id < names.size(); ++id) {
        if (examples[i].labels[id] == "1") ids[i].push_back(id);
      }
    }
    return ids;
  }
  if (!several) require_one_label_each(examples);
  return tag_ids(examples, names);
}

}  // namespace mpnet
