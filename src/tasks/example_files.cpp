// From each task's fields to its examples.

#include <cmath>
#include <nlohmann/json.hpp>

#include "io/extension.h"
#include "io/json.h"
#include "io/record_source.h"
#include "tasks/examples.h"

namespace mpnet {
namespace {

using nlohmann::json;

// The user's name for a field, or else the first usual one that the record has.
std::string field(const Record& record, const std::optional<std::string>& given,
                  std::initializer_list<const char*> usual) {
  if (given) return *given;
  const auto* found = std::ranges::find_if(usual, [&](const char* n) { return record.has(n); });
  return found == usual.end() ? *usual.begin() : *found;
}

bool has_value(const Record& record, const std::string& name) {
  return record.has(name) && record.json(name) != "null" && record.json(name) != R"("")";
}

std::size_t whole_number(double value, std::string_view what) {
  if (value >= 0 && value < 0x1p53 && value == std::floor(value))
    return static_cast<std::size_t>(value);
  fail<InputError>("{} is {}, but should be a whole number, counted from 0", what, value);
}

std::vector<std::string> one_or_list(const Record& record, const std::string& name) {
  return record.is_list(name) ? record.names(name) : std::vector{record.name(name)};
}

// SQuAD's answers are a list of objects, or an object of lists.
std::optional<std::size_t> first_answer_start(json answers) {
  if (answers.is_string()) {
    const auto cell = answers.get<std::string>();
    answers = nests_too_deep(cell) ? json() : json::parse(cell, nullptr, false);
  }
  const auto first = [](const json& value) {
    return value.is_array() && !value.empty() ? value[0] : value;
  };
  if (!first(answers).contains("answer_start")) return std::nullopt;
  const json start = first(first(answers)["answer_start"]);
  if (!start.is_number()) fail<InputError>("answer_start should be a number");
  return whole_number(start.get<double>(), "answer_start");
}

class ExampleReader {
 public:
  ExampleReader(Task task, const ExampleOptions& options, ExampleVisit visit)
      : task_(task), options_(options), visit_(visit) {
    check_fields(task, options);
  }

  void add(const Record& record, const std::string& place) {
    if (task_ == Task::answer && record.has("data") && !record.has(first(record, {"question"})))
      return add_squad(json::parse(record.json("data")), place.substr(0, place.rfind(", line")));
    give(example_of(record), place);
  }

  std::size_t count() const { return count_; }

 private:
  using Usual = std::initializer_list<const char*>;

  void give(Example example, std::string place) {
    if (count_++ == 0) paired_ = example.texts.size() == 2;
    example.place = std::move(place);
    visit_(std::move(example));
  }

  std::string first(const Record& record, Usual usual) const {
    return field(record, options_.reading.column, usual);
  }
  std::string second(const Record& record, Usual usual) const {
    return field(record, options_.second_column, usual);
  }
  std::string label(const Record& record, Usual usual) const {
    std::string name = field(record, options_.label_column, usual);
    try {
      if (!record.has(name) && !name.contains(',')) record.json(name);
    } catch (const InputError& missing) {
      const std::string_view cause = missing.what();
      fail<InputError>("{}; name the label's with --label-column",
                       cause.substr(0, cause.rfind(';')));
    }
    return name;
  }

  Example example_of(const Record& record) const {
    switch (task_) {
      case Task::classify:
        return classified(record);
      case Task::regress:
        return {.texts = text_or_pair(record),
                .score = record.number(label(record, {"score", "label"}))};
      case Task::tag:
        return {record.names(first(record, {"tokens"})),
                record.names(label(record, {"tags", "ner_tags"}))};
      case Task::answer:
        return answered(record);
      case Task::choose: {
        Example example{record.names(second(record, {"choices"}))};
        example.texts.insert(example.texts.begin(), record.text(first(record, {"prompt"})));
        example.choice = whole_number(record.number(label(record, {"label"})), "the label");
        return example;
      }
      case Task::embed:
        return matched(record);
      case Task::distill:
        return {unlabelled(record)};
      case Task::mlm:
      case Task::pretrain:
      case Task::search:
        break;
    }
    return {{record.text(first(record, {"text"}))}};
  }

  // The first record decides which.
  std::vector<std::string> text_or_pair(const Record& record) const {
    const bool usual_pair = record.has("text") ? record.has("text_pair") : record.has("sentence2");
    const bool paired =
        count_ == 0 ? options_.second_column || (!options_.reading.column && usual_pair) : paired_;
    if (!paired) return {record.text(first(record, {"text"}))};
    return {record.text(first(record, {"sentence1", "text"})),
            record.text(second(record, {"sentence2", "text_pair"}))};
  }

  // Also under the names that `embed` reads.
  std::vector<std::string> unlabelled(const Record& record) const {
    if (options_.reading.column || record.has("text") || record.has("sentence1"))
      return text_or_pair(record);
    return {record.text(first(record, {"text", "anchor", "query"})),
            record.text(second(record, {"positive", "document"}))};
  }

  Example classified(const Record& record) const {
    Example example{text_or_pair(record)};
    const std::string name = label(record, {"label", "labels"});
    if (!record.has(name)) {
      for (const std::string& column : split_names(name)) {
        const std::string value = record.name(column);
        if (value != "0" && value != "1")
          fail<InputError>("field {:?} should be 0 or 1, but is {:?}", column, value);
        (value == "1" ? example.labels : example.absent_labels).push_back(column);
      }
    } else if (options_.label_separator && !record.is_list(name)) {
      for (const std::string& part : split_names(record.text(name), *options_.label_separator)) {
        if (!trimmed(part).empty()) example.labels.emplace_back(trimmed(part));
      }
    } else {
      example.labels = one_or_list(record, name);
    }
    if (!options_.label_column && has_value(record, "label_text") && !record.is_list("label_text"))
      example.label_text = record.name("label_text");
    return example;
  }

  Example answered(const Record& record) const {
    const std::string name = label(record, {"answers"});
    Example example{
        {record.text(first(record, {"question"})), record.text(second(record, {"context"}))},
        record.names(name)};
    if (!example.labels.empty())
      example.answer_start = first_answer_start(json::parse(record.json(name)));
    return example;
  }

  Example matched(const Record& record) const {
    Example example{{record.text(first(record, {"sentence1", "anchor", "query"})),
                     record.text(second(record, {"sentence2", "positive", "document"}))}};
    std::vector<std::string> negatives{
        field(record, options_.negative_column, {"negative", "negatives", "negative_1"})};
    while (negatives[0] == "negative_1" && record.has(negatives.back()))
      negatives.push_back(fmt::format("negative_{}", negatives.size() + 1));
    const std::string score =
        field(record, options_.label_column, {"score", "similarity", "similarity_score"});
    if (options_.negative_column || (!options_.label_column && record.has(negatives[0]))) {
      record.json(negatives[0]);  // Throws if it is missing.
      for (const std::string& name : negatives) {
        if (!has_value(record, name)) continue;
        std::ranges::copy(one_or_list(record, name), std::back_inserter(example.texts));
      }
    } else if (options_.label_column || record.has(score)) {
      example.score = record.number(score);
    } else if (record.has("label")) {
      fail<InputError>(
          "it has a label, so the pairs may not all match; if a greater label means more alike, "
          "give --label-column label, or else keep the matching pairs and drop the field");
    }
    return example;
  }

  void add_squad(const json& articles, const std::string& file) {
    const auto list = [](const json& parent, const char* name) -> const json& {
      if (parent.contains(name) && parent[name].is_array()) return parent[name];
      fail<InputError>("it looks like SQuAD's JSON, but a list {:?} is missing", name);
    };
    for (const json& article : articles) {
      for (const json& paragraph : list(article, "paragraphs")) {
        for (json question : list(paragraph, "qas")) {
          const std::string name =
              fmt::format("question {}", question.contains("id") ? question["id"].dump()
                                                                 : fmt::to_string(count_ + 1));
          if (question.is_object()) question["context"] = paragraph.value("context", json());
          try {
            give(answered(*parse_record(question.dump())), fmt::format("{}, {}", file, name));
          } catch (const InputError& error) {
            fail<InputError>("{}: {}", name, error.what());
          }
        }
      }
    }
  }

  Task task_;
  const ExampleOptions& options_;
  ExampleVisit visit_;
  std::size_t count_ = 0;
  bool paired_ = false;
};

Table table_for(Task task, const std::filesystem::path& path, ReadOptions options) {
  if (task == Task::mlm || task == Task::pretrain) return Table::of_texts(path, options);
  if (task == Task::distill && !options.column)
    return {path, options, {"text", "sentence1", "anchor", "query"}, {}, true};
  const std::string extension = extension_of(path);
  if (task == Task::tag && !options.format && !options.delimiter && extension == ".txt")
    options.format = TextFormat::conll;
  if (options.column) return {path, options, {*options.column}};
  if (task == Task::tag) return {path, options, {"tokens"}};
  if (task == Task::answer) return {path, options, {"question"}};
  if (task == Task::choose) return {path, options, {"prompt"}};
  if (task == Task::embed) return {path, options, {"sentence1", "anchor", "query"}};
  return {path, options, {"text", "sentence1"}};
}

}  // namespace

void for_each_example(Task task, const std::filesystem::path& path, const ExampleOptions& options,
                      ExampleVisit visit) {
  ExampleReader reader(task, options, visit);
  for_each_placed_record(
      table_for(task, path, options.reading),
      [&](const Record& record, const std::string& place) { reader.add(record, place); });
  if (reader.count() == 0) fail<InputError>("{} has no records", path.string());
}

Examples read_examples(Task task, const std::filesystem::path& path,
                       const ExampleOptions& options) {
  Examples examples;
  for_each_example(task, path, options, [&](Example&& x) { examples.push_back(std::move(x)); });
  check_examples(task, examples);
  return examples;
}

Examples parse_examples(Task task, const Texts& objects, const ExampleOptions& options) {
  Examples examples;
  const auto keep = [&](Example&& x) { examples.push_back(std::move(x)); };
  ExampleReader reader(task, options, keep);
  for (std::size_t i = 0; i < objects.size(); ++i)
    naming_input("example", i, [&] { reader.add(*parse_record(objects[i]), ""); });
  check_examples(task, examples);
  return examples;
}

}  // namespace mpnet
