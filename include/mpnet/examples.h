#pragma once

// Examples, for training and for evaluation.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpnet/tables.h"
#include "mpnet/texts.h"

namespace mpnet {

enum class Task { classify, regress, tag, answer, choose, mlm, embed, search, pretrain, distill };

/// Throws InputError for any other name. "sts" means `embed`, and "retrieval" `search`.
Task parse_task(std::string_view name);
std::string_view to_string(Task task);

/// | Task     | `texts`                                  | And                             |
/// | -------- | ---------------------------------------- | ------------------------------- |
/// | classify | A text, or a pair                        | One of `labels`, or any number  |
/// | regress  | A text, or a pair                        | `score`                         |
/// | tag      | The words                                | One of `labels` for each        |
/// | answer   | The question and the context             | `labels`: the answers, if any   |
/// | choose   | The prompt and the choices               | `choice`                        |
/// | mlm      | A text                                   |                                 |
/// | embed    | A text, its match, and any that are not  | Or else two texts and a `score` |
/// | pretrain | A text                                   |                                 |
/// | distill  | A text, or a pair                        |                                 |
struct Example {
  std::vector<std::string> texts{};
  std::vector<std::string> labels{};
  std::optional<double> score{};
  std::optional<std::size_t> choice{};  ///< From 0.
  /// The first answer's place, in code points. Unset means its first occurrence.
  std::optional<std::size_t> answer_start{};
  std::optional<std::string> label_text{};   ///< The name of a class that `labels` numbers.
  std::vector<std::string> absent_labels{};  ///< Classes that it is known not to have.
  std::string place{};                       ///< Such as "train.csv, line 7", for messages.
};

using Examples = std::vector<Example>;

/// A field that is left unset has the task's usual name.
struct ExampleOptions {
  ReadOptions reading{};  ///< Its column is the text, question, prompt or words.
  std::optional<std::string> second_column{};  ///< The second text, context or choices.
  /// The label, score, tags or answers. Several, with commas, are classes that each hold 0 or 1.
  std::optional<std::string> label_column{};
  std::optional<std::string> negative_column{};  ///< For `embed`: a text or a list.
  std::optional<char> label_separator{};         ///< Between the labels in one field.
};

/// Besides any table, `tag` takes CoNLL and `answer` SQuAD's JSON. Throws InputError, naming the
/// line, unless every record is a whole example and there is at least one.
Examples read_examples(Task task, const std::filesystem::path& path,
                       const ExampleOptions& options = {});

/// The same from JSON objects in memory.
Examples parse_examples(Task task, const Texts& objects, const ExampleOptions& options = {});

}  // namespace mpnet
