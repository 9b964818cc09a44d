#include "train/label_names.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/utf8.h"
#include "io/record_source.h"
#include "tasks/examples.h"
#include "tasks/labels.h"

namespace mpnet {
namespace {

using FirstUses = std::map<std::string, std::size_t>;  // Each label's first example.

// Numbers by their value, and then the rest.
bool sorts_before(const std::string& a, const std::string& b) {
  const auto key = [](const std::string& label) {
    return std::pair(number_in(label).value_or(HUGE_VAL), std::string_view(label));
  };
  return key(a) < key(b);
}

void rewrite(Examples& examples, const LabelIds& ids, std::span<const std::string> names) {
  for (std::size_t i = 0; i < examples.size(); ++i) {
    examples[i].label_text.reset();
    examples[i].labels.clear();
    for (const std::size_t id : ids[i]) examples[i].labels.push_back(names[id]);
  }
}

// Gives the names in the order of their numbers. The training set decides what a number means.
std::vector<std::string> apply_label_texts(TrainingData& data) {
  std::map<std::string, std::string, decltype(&sorts_before)> texts(sorts_before);
  for (std::size_t i = 0; i < data.train.size(); ++i) {
    const Example& example = data.train[i];
    if (!example.label_text || example.labels.size() != 1) continue;
    const std::string& first = texts.emplace(example.labels[0], *example.label_text).first->second;
    if (first == *example.label_text) continue;
    naming_example(data.train, i, [&] {
      fail<InputError>(
          "label {} is {:?} here, but was {:?}; mend label_text, or give --label-column label",
          example.labels[0], *example.label_text, first);
    });
  }
  for (Examples* examples : {&data.train, &data.eval}) {
    for (Example& example : *examples) {
      const std::optional<std::string> text = std::exchange(example.label_text, {});
      if (example.labels.size() == 1 && texts.contains(example.labels[0]))
        example.labels[0] = text.value_or(texts[example.labels[0]]);
    }
  }
  std::vector<std::string> names;
  names.reserve(texts.size());
  for (const auto& entry : texts) names.push_back(entry.second);
  return names;
}

// Each of these would quietly become a class of its own.
void refuse_doubtful(const Examples& examples, const FirstUses& uses) {
  std::map<std::string, std::string> spellings;
  for (const auto& use : uses) {
    const std::string& label = use.first;
    const auto refuse = [&](const std::string& cause) {
      naming_example(examples, use.second, [&] {
        fail<InputError>("the label {:?} {}, or list the classes with --labels", label, cause);
      });
    };
    std::string plain = fold_case(label);
    if (plain.size() > 1 && plain.ends_with('.')) plain.pop_back();
    if (const auto number = number_in(label)) plain = fmt::to_string(*number);
    if (const auto [other, fresh] = spellings.emplace(plain, label); !fresh)
      refuse(fmt::format("is much like {:?}; spell them alike", other->second));
    if (label.starts_with('[') && label.ends_with(']') && label.find_first_of(" ,'") != label.npos)
      refuse(R"(looks like a list; write it in JSON, as ["a", "b"])");
    for (const char separator : {',', ';', '|'}) {
      const std::vector<std::string> parts = split_names(label, separator);
      const auto is_label = [&](const auto& part) {
        return uses.contains(std::string(trimmed(part)));
      };
      if (parts.size() > 1 && std::ranges::any_of(parts, is_label))
        refuse(fmt::format("looks like several; give --label-separator '{}'", separator));
    }
  }
}

void require_something_to_learn(Task task, const Examples& examples, const LabelNames& labels) {
  constexpr std::size_t kManyClasses = 100;
  const std::size_t count = labels.names.size();
  if (count == 0) fail<InputError>("no example has a label");
  if (count == 1 && !labels.several)
    fail<InputError>("every label is '{}', so there is nothing to learn", labels.names[0]);
  if (task == Task::tag && are_numbers(labels.names))
    fail<InputError>("the tags are numbers; name them in order, as in --labels O,B-place,I-place");
  if (task == Task::classify && !labels.several && count > kManyClasses &&
      10 * count > 9 * examples.size()) {
    fail<InputError>(
        "nearly every example has a label of its own; check --label-column, or use regress");
  }
}

LabelNames found_in(Task task, TrainingData& data, bool several) {
  LabelNames labels{apply_label_texts(data), several};
  FirstUses uses;
  for (std::size_t i = 0; i < data.train.size(); ++i) {
    for (const std::string& label : data.train[i].labels) uses.emplace(label, i);
    for (const std::string& label : data.train[i].absent_labels) uses.emplace(label, i);
  }
  refuse_doubtful(data.train, uses);
  std::vector<std::string> found;
  found.reserve(uses.size());
  for (const auto& use : uses) found.push_back(use.first);
  if (!std::ranges::equal(std::multiset(labels.names.begin(), labels.names.end()), found)) {
    labels.names = std::move(found);
    std::ranges::sort(labels.names, sorts_before);
  }
  require_something_to_learn(task, data.train, labels);
  return labels;
}

}  // namespace

LabelNames LabelNames::settle(Task task, TrainingData& data,
                              const std::vector<std::string>& given) {
  const auto same_score = [&](const Example& x) { return x.score == data.train[0].score; };
  if (!data.train.empty() && data.train[0].score && std::ranges::all_of(data.train, same_score))
    fail<InputError>("every score is {}, so there is nothing to learn", *data.train[0].score);
  if (task != Task::classify && task != Task::tag) return {};

  const auto has_several = [](const Example& x) {
    return x.labels.size() != 1 || !x.absent_labels.empty();
  };
  LabelNames labels{given, task == Task::classify && std::ranges::any_of(data.train, has_several)};
  if (const std::size_t count = data.train[0].labels.size();
      given.empty() && labels.several && count > 1 && are_indicators(data.train, count)) {
    for (std::size_t i = 0; i < count; ++i) labels.names.push_back(std::to_string(i));
  }
  if (labels.names.empty()) return found_in(task, data, labels.several);

  const std::set<std::string> distinct(labels.names.begin(), labels.names.end());
  if (distinct.size() < std::max<std::size_t>(2, labels.names.size()) || distinct.contains(""))
    fail<InputError>("labels must be two or more names, all different");
  const auto apply = [&](Examples& examples) {
    rewrite(examples,
            task == Task::tag ? tag_ids(examples, labels.names)
                              : class_ids(examples, labels.names, labels.several),
            labels.names);
  };
  apply(data.train);
  naming_eval([&] { apply(data.eval); });
  return labels;
}

}  // namespace mpnet
