#include "flags.h"

#include <charconv>
#include <numeric>
#include <utility>

namespace mpnet::cli {
namespace {

// CLI11 gives values such as "[a, b]", "{}" and "++" meanings of its own. Users' texts must stay
// texts, so each value passes through it behind this mark.
constexpr char kShield = '\x01';

// In reverse, as CLI11 wants them.
std::vector<std::string> shielded_arguments(const std::vector<std::string>& words) {
  std::vector<std::string> arguments;
  bool flags_ended = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view argument = words[i];
    if (argument == "--" && !std::exchange(flags_ended, true)) continue;
    const bool is_value = i > 0 && (flags_ended || !argument.starts_with('-'));
    arguments.emplace_back(is_value ? 1 : 0, kShield).append(argument);
    // CLI11 would take `--flag=` to have no value, and give it the next argument.
    if (!is_value && argument.ends_with('=') && argument.find('=') + 1 == argument.size())
      arguments.back() += kShield;
  }
  return {arguments.rbegin(), arguments.rend()};
}

std::string unshielded(const std::string& value) {
  return value.substr(value.starts_with(kShield) ? 1 : 0);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, replaced}));
    }
  }
  return row.back();
}

std::string suggestion(std::string_view word, const std::vector<std::string>& known) {
  const auto distance = [&](const std::string& name) { return edit_distance(word, name); };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  return nearest != known.end() && distance(*nearest) <= 2 ? "; did you mean " + *nearest + '?'
                                                           : "";
}

void require_command(CLI::App& app, const std::vector<std::string>& words) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (words.empty()) throw UsageError("give a command: " + CLI::detail::join(names, ", "));
  if (words[0].starts_with('-') || std::ranges::contains(names, words[0])) return;
  throw UsageError("there is no command '" + words[0] + "'" + suggestion(words[0], names));
}

// Without any value, since a mistyped --apikey=... must not put the key in a log.
std::string describe_surplus(const CLI::App& app) {
  const std::vector<std::string> surplus = app.remaining(true);
  const auto flag = std::ranges::find_if(surplus, [](auto& word) { return word.starts_with('-'); });
  if (flag == surplus.end())
    return "the argument '" + unshielded(surplus.at(0)) + "' is not expected";
  std::vector<std::string> known;
  for (const CLI::App* command : app.get_subcommands()) {
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
  }
  const std::string name = flag->substr(0, flag->find('='));
  return "there is no flag " + name + suggestion(name, known);
}

std::string describe_missing(const CLI::App& app) {
  for (const CLI::App* command : app.get_subcommands()) {
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_required() && option->empty()) return ": " + option->get_description();
    }
  }
  return "";
}

}  // namespace

int parse_and_run(CLI::App& app, std::vector<std::string> words) {
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  require_command(app, words);
  try {
    app.parse(shielded_arguments(words));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ExtrasError&) {
    throw UsageError(describe_surplus(app));
  } catch (const CLI::RequiredError& error) {
    throw UsageError(error.what() + describe_missing(app));
  } catch (const CLI::ParseError& error) {
    std::string message = error.what();
    std::erase(message, kShield);
    throw UsageError(message);
  }
  if (app.get_subcommands().empty()) require_command(app, {});
  return 0;
}

std::size_t Flags::whole_number(const std::string& text, std::size_t least) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || *end != '\0' || value < least) {
    throw InputError("'" + text + "' is not a " + (least > 0 ? "positive " : "") + "whole number");
  }
  return value;
}

double Flags::real_number(const std::string& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || *end != '\0') throw InputError("'" + text + "' is not a number");
  return value;
}

Flags& Flags::parsed(const std::string& flag, const std::string& type, const std::string& help,
                     std::function<void(const std::string&)> parse) {
  const auto store = [flag, parse = std::move(parse)](const std::string& text) {
    try {
      parse(unshielded(text));
    } catch (const InputError& error) {
      throw CLI::ValidationError(flag, error.what());
    }
  };
  last_ = command_.add_option_function<std::string>(flag, store, help)->type_name(type);
  return *this;
}

Flags& Flags::toggle(const std::string& flag, bool& value, const std::string& help) {
  last_ = command_.add_flag(flag, value, help);
  return *this;
}

Flags& Flags::action(const std::string& flag, const std::string& help, std::function<void()> act) {
  last_ = command_.add_flag_callback(flag, std::move(act), help);
  return *this;
}

Flags& Flags::truth(const std::string& flag, bool& value, const std::string& help) {
  parsed(flag, "[true|false]", help, [&value](const std::string& text) {
    const std::string word = CLI::detail::to_lower(text);
    value = word.empty() || word == "true" || word == "1";
    if (!value && word != "false" && word != "0")
      throw InputError("'" + text + "' is neither true nor false");
  });
  last_->expected(0, 1);
  return *this;
}

Flags& Flags::names(const std::string& flag, const std::string& type,
                    std::vector<std::string>& values, const std::string& help) {
  parsed(flag, type, help, [&values](const std::string& list) {
    for (const std::string& name : CLI::detail::split(list, ',')) {
      values.push_back(CLI::detail::trim_copy(name));
      if (values.back().empty()) throw InputError("it has an empty name");
    }
  });
  return repeatable();
}

Flags& Flags::variables(const std::vector<std::string>& flags) {
  for (const std::string& flag : flags) {
    std::string name = flag.substr(2);
    for (char& c : name) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
    command_.get_option(flag)->envname(name);
  }
  return *this;
}

Flags& Flags::any_flags() {
  command_.allow_extras();
  return *this;
}

Flags& Flags::required() {
  last_->required();
  return *this;
}

Flags& Flags::repeatable() {
  last_->trigger_on_parse();
  return *this;
}

Flags& Flags::group(const std::string& name) {
  command_.option_defaults()->group(name);
  return *this;
}

Flags& Flags::texts(const std::string& help) {
  const auto store = [&texts = arguments_.texts](const std::vector<std::string>& values) {
    for (const std::string& value : values) texts.push_back(unshielded(value));
  };
  command_.add_option_function<std::vector<std::string>>("texts", store, help)->type_name("TEXT");
  return *this;
}

Flags& Flags::reading(const std::string& dashes, ReadOptions& options) {
  parsed(dashes + "input-format", "FORMAT",
         "txt, jsonl, json, csv, tsv or conll; default: by the extension",
         [&](const std::string& name) { options.format = parse_text_format(name); })
      .parsed(dashes + "column", "NAME[,NAME]", "The field with the text; several are joined",
              [&](const std::string& name) {
                options.column = options.column ? *options.column + ',' + name : name;
              })
      .repeatable();
  return text(dashes + "id-column", "NAME", options.id_column,
              "Carried into the output; default: id, if any")
      .text(dashes + "encoding", "NAME", options.encoding, "Such as cp1252; default: UTF-8")
      .parsed(dashes + "delimiter", "CHARACTER", "Or tab; default: the header's",
              [&](const std::string& name) { options.delimiter = parse_delimiter(name); })
      .count(dashes + "header-line", options.header_line,
             "Default: the line with the text's column")
      .action(dashes + "no-header", "The columns are then named 1, 2, ...",
              [&] { options.header_line = 0; })
      .action(dashes + "quotes", "Quotation marks always enclose fields",
              [&] { options.quotes = true; })
      .action(dashes + "no-quotes", "They are plain text", [&] { options.quotes = false; })
      .action(dashes + "short-rows", "Rows may leave out their last fields",
              [&] { options.short_rows = true; });
}

Flags& Flags::input() {
  return group("Reading tables")
      .reading("--", arguments_.reading)
      .group("Input and output")
      .text("-i,--input", "FILE", arguments_.input,
            "Records, or a folder of documents; default: standard input")
      .toggle("--json", arguments_.json, "Print one JSON object a line");
}

Flags& Flags::output(const std::string& help) {
  return text("-o,--output", "FILE", arguments_.output, help)
      .toggle("--restart", arguments_.restart, "Drop any unfinished work on that file");
}

Flags& Flags::labelled_fields() {
  Arguments& a = arguments_;
  return text("--second-column", "NAME", a.second_column, "The second text, context or choices")
      .text("--label-column", "NAME", a.label_column,
            "The label, score, tags or answers; or several columns of 0 and 1")
      .parsed("--label-separator", "CHARACTER", "Between several labels in one field",
              [&a](const std::string& name) { a.label_separator = parse_delimiter(name); })
      .text("--negative-column", "NAME", a.negative_column, "For embed: texts that do not match")
      .choice<char>("--decimal", a.reading.decimal, {{",", ','}, {".", '.'}}, "The mark in scores");
}

Flags& Flags::model_name(const std::string& flag, const std::string& help) {
  return parsed(flag, "ID|FOLDER", help, [&a = arguments_](const std::string& name) {
    a.model = name;
    a.model_given = true;
  });
}

Flags& Flags::model(const std::string& synonym) {
  Settings& settings = arguments_.settings;
  return group("Model")
      .model_name("-m,--model" + synonym,
                  "Default: " + (command_.get_name() == "search" ? "the one that made the vectors"
                                                                 : arguments_.model))
      .text("--revision", "NAME", settings.revision, "A branch, tag or commit; default: main")
      .text("--cache-dir", "FOLDER", settings.cache_dir, "Default: the Hugging Face cache")
      .toggle("--offline", settings.offline, "Use only what is in the cache");
}

Flags& Flags::arithmetic(const std::string& types) {
  Settings& settings = arguments_.settings;
  return group("Speed")
      .parsed("--compute-type", "TYPE", types,
              [&](const std::string& name) { settings.compute_type = parse_compute_type(name); })
      .text("--device", "NAME", settings.device,
            "cpu (default), cuda, cuda:N, or reference for plain loops")
      .count("--threads", settings.threads, "Default: the CPUs that this process may use");
}

Flags& Flags::speed() {
  return arithmetic("auto (default), float32, int16 or int8; on a GPU float16 or bfloat16")
      .count("--batch-size", arguments_.settings.batch_size, "Tokens that are encoded together");
}

Flags& Flags::length() {
  return group("Overriding the checkpoint")
      .count("--max-length", arguments_.settings.max_length,
             "The most tokens in a text or a window");
}

Flags& Flags::overflow(const std::string& ways) {
  return parsed(
      "--overflow", "HOW", "For a longer text: " + ways,
      [&a = arguments_](const std::string& name) { a.settings.overflow = parse_overflow(name); });
}

Flags& Flags::stride(const std::string& help) {
  return count("--stride", arguments_.settings.stride, help, 0);
}

Flags& Flags::pooling() {
  Settings& settings = arguments_.settings;
  parsed("--pooling", "MODE[,MODE]",
         "mean, cls, max, mean_sqrt_len_tokens, weightedmean or lasttoken",
         [&](const std::string& names) {
           for (const std::string& name : CLI::detail::split(names, ','))
             settings.pooling.push_back(parse_pooling(name));
         });
  action("--normalize", "Scale vectors to length 1", [&] { settings.normalize = true; });
  action("--no-normalize", "Leave their lengths", [&] { settings.normalize = false; });
  last_->excludes("--normalize");
  return *this;
}

Flags& Flags::embedding() {
  return length()
      .overflow("truncate (default), error, or the mean of its chunks")
      .pooling()
      .text("--prompt", "TEXT", arguments_.settings.prompt, "Put before every text")
      .stride("Tokens that a long text's chunks share; default: 128");
}

Flags& Flags::prompt_name() {
  text("--prompt-name", "NAME", arguments_.prompt_name,
       "One of the model's prompts, such as query");
  last_->excludes("--prompt");
  return *this;
}

}  // namespace mpnet::cli
