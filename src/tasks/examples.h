#pragma once

#include "base/fail.h"
#include "base/function_ref.h"
#include "mpnet/examples.h"

namespace mpnet {

/// Calls `action`, and puts the example's place, or else its number, before its InputError.
template <class Action>
auto naming_example(const Examples& examples, std::size_t index, const Action& action) {
  if (examples[index].place.empty()) return naming_input("example", index, action);
  try {
    return action();
  } catch (const InputError& error) {
    fail<InputError>("{}: {}", examples[index].place, error.what());
  }
}

/// An example in memory has only its number, which would not say which of the two sets it is in.
template <class Action>
void naming_eval(const Action& action) {
  try {
    action();
  } catch (const ItemError& error) {
    throw ItemError("eval example", error.index, error.cause);
  }
}

/// For an option that was given: throws InputError unless the task is one of those that take it.
void require_taken(std::string_view option, Task task, std::initializer_list<Task> takers);

/// Throws InputError for a field that the task would not read. `distill` takes those of labels,
/// which are for its evaluation.
void check_fields(Task task, const ExampleOptions& options);

/// Throws InputError unless there are some, each has what the task needs, and all have one form.
void check_examples(Task task, const Examples& examples);

using ExampleVisit = FunctionRef<void(Example&&)>;

/// `read_examples`, in memory that does not grow with the file. They are not yet checked, and an
/// InputError from `visit` gets their line.
void for_each_example(Task task, const std::filesystem::path& path, const ExampleOptions& options,
                      ExampleVisit visit);

/// Such as "a pair of texts": what the examples of one file must have in common.
std::string_view form_of(Task task, const Example& example);

/// Text `place` of each example.
std::vector<std::string_view> texts_at(const Examples& examples, std::size_t place);
std::vector<double> scores_in(const Examples& examples);

}  // namespace mpnet
