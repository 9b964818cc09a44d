#pragma once

#include <span>
#include <string>
#include <vector>

#include "mpnet/examples.h"

namespace mpnet {

using LabelIds = std::vector<std::vector<std::size_t>>;

/// Its value, if all of the label is a number.
std::optional<double> number_in(const std::string& label);
bool are_numbers(std::span<const std::string> names);

/// For a message: up to `most` of them, and dots for any more.
std::string short_list(std::span<const std::string> names, std::size_t most);

/// Whether the examples' labels are lists of a 0 or a 1 for each of so many classes.
bool are_indicators(const Examples& examples, std::size_t classes);

void require_one_label_each(const Examples& examples);

/// The places among `names` of each example's labels. Throws InputError, naming the example, for
/// any other.
LabelIds named_ids(const Examples& examples, std::span<const std::string> names);

/// The same, where the labels may instead all be those places, unless the names are numbers too.
LabelIds tag_ids(const Examples& examples, std::span<const std::string> names);

/// The same for classes, of which an example has one unless there may be `several`. Its
/// `label_text` comes first, since a model may number the classes in another order than a file.
LabelIds class_ids(const Examples& examples, std::span<const std::string> names, bool several);

}  // namespace mpnet
