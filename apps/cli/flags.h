#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

#include "commands.h"

namespace mpnet::cli {

/// Parses the command line and runs its command. Throws UsageError for a wrong call.
int parse_and_run(CLI::App& app, std::vector<std::string> words);

/// Adds flags to one command. Each stores its value in the arguments that it is given.
class Flags {
 public:
  Flags(CLI::App& command, Arguments& arguments) : command_(command), arguments_(arguments) {}

  /// A flag whose text `parse` turns into a value, or refuses with InputError.
  Flags& parsed(const std::string& flag, const std::string& type, const std::string& help,
                std::function<void(const std::string&)> parse);

  template <class Text>
  Flags& text(const std::string& flag, const std::string& type, Text& value,
              const std::string& help) {
    return parsed(flag, type, help, [&value](const std::string& text) { value = text; });
  }

  template <class Count>
  Flags& count(const std::string& flag, Count& value, const std::string& help,
               std::size_t least = 1) {
    return parsed(flag, "N", help,
                  [&value, least](const std::string& text) { value = whole_number(text, least); });
  }

  template <class Number>
  Flags& number(const std::string& flag, Number& value, const std::string& help) {
    return parsed(flag, "X", help,
                  [&value](const std::string& text) { value = real_number(text); });
  }

  template <class Value, class Target>
  Flags& choice(const std::string& flag, Target& target,
                const std::vector<std::pair<std::string, Value>>& choices,
                const std::string& help) {
    std::string names;
    for (const auto& choice : choices) names.append(names.empty() ? "" : "|").append(choice.first);
    return parsed(flag, names, help, [&target, choices, names](const std::string& name) {
      const auto found = std::ranges::find(choices, name, &std::pair<std::string, Value>::first);
      if (found == choices.end()) throw InputError("'" + name + "' is not one of " + names);
      target = found->second;
    });
  }

  Flags& toggle(const std::string& flag, bool& value, const std::string& help);
  Flags& action(const std::string& flag, const std::string& help, std::function<void()> act);
  /// Alone it means true. It also takes true or false.
  Flags& truth(const std::string& flag, bool& value, const std::string& help);
  /// It may be repeated, and takes names with commas between them.
  Flags& names(const std::string& flag, const std::string& type, std::vector<std::string>& values,
               const std::string& help);
  Flags& any_flags();
  Flags& group(const std::string& name);  ///< In the help, for the flags that follow.
  Flags& required();                      ///< The last flag.
  Flags& repeatable();                    ///< The same. Each of its values is parsed in turn.
  /// Each of these flags is also read from a variable with its name in capitals, such as API_KEY.
  Flags& variables(const std::vector<std::string>& flags);

  /// The groups that several commands share.
  Flags& texts(const std::string& help);
  Flags& reading(const std::string& dashes, ReadOptions& options);
  Flags& input();
  Flags& output(const std::string& help);
  Flags& model_name(const std::string& flag, const std::string& help);
  Flags& labelled_fields();
  Flags& model(const std::string& synonym = "");  ///< Such as ",--model-id".
  Flags& arithmetic(const std::string& types);
  Flags& speed();
  Flags& length();
  Flags& overflow(const std::string& ways = "truncate (default) or error");
  Flags& pooling();
  Flags& embedding();
  Flags& prompt_name();
  Flags& stride(const std::string& help = "Tokens that windows share; default: 128");

  static std::size_t whole_number(const std::string& text, std::size_t least);

 private:
  static double real_number(const std::string& text);

  CLI::App& command_;
  Arguments& arguments_;
  CLI::Option* last_ = nullptr;
};

void add_serve_flags(Flags flags, Arguments& arguments);

}  // namespace mpnet::cli
