#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <new>
#include <utility>

#include "commands.h"
#include "console.h"

namespace mpnet::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongCall = 2;

// CLI11 gives values such as "[a, b]", "{}" and "++" meanings of its own. Users' texts must stay
// texts, so each value passes through it behind this mark.
constexpr char kShield = '\x01';

// In reverse, as CLI11 wants them.
std::vector<std::string> shielded_arguments(int argc, char** argv) {
  std::vector<std::string> arguments;
  bool flags_ended = false;
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument == "--" && !std::exchange(flags_ended, true)) continue;
    const bool is_value = i > 1 && (flags_ended || !argument.starts_with('-'));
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

// A flag whose text the library or `parse` turns into a value.
template <class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& flag, const std::string& type,
                        const std::string& help, Parse parse) {
  const auto store = [flag, parse](const std::string& text) {
    try {
      parse(unshielded(text));
    } catch (const InputError& error) {
      throw CLI::ValidationError(flag, error.what());
    }
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name(type);
}

template <class Count>
CLI::Option* add_count(CLI::App& command, const std::string& flag, Count& count,
                       const std::string& help) {
  return add_parsed(command, flag, "N", help, [&count](const std::string& text) {
    std::size_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || *end != '\0' || value == 0)
      throw InputError("'" + text + "' is not a positive whole number");
    count = value;
  });
}

template <class Text>
CLI::Option* add_text(CLI::App& command, const std::string& flag, const std::string& type,
                      Text& value, const std::string& help) {
  return add_parsed(command, flag, type, help, [&value](const std::string& text) { value = text; });
}

void add_model_flags(CLI::App& command, Arguments& arguments) {
  Settings& settings = arguments.settings;
  command.option_defaults()->group("Model");
  add_text(command, "-m,--model", "ID|FOLDER", arguments.model, "Default: " + arguments.model);
  add_text(command, "--revision", "NAME", settings.revision,
           "A branch, tag or commit; default: main");
  add_text(command, "--cache-dir", "FOLDER", settings.cache_dir, "Default: the Hugging Face cache");
  command.add_flag("--offline", settings.offline, "Use only what is in the cache");
}

void add_input_flags(CLI::App& command, Arguments& arguments) {
  const auto store_texts = [&](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) arguments.texts.push_back(unshielded(text));
  };
  command
      .add_option_function<std::vector<std::string>>(
          "texts", store_texts, "Without any, texts come from -i or standard input")
      ->type_name("TEXT");
  command.option_defaults()->group("Input and output");
  add_text(command, "-i,--input", "FILE", arguments.input, "A .txt or .jsonl file");
  add_parsed(command, "--input-format", "txt|jsonl", "Overrides the extension",
             [&](const std::string& name) {
               if (name != "txt" && name != "jsonl")
                 throw InputError("'" + name + "' is neither txt nor jsonl");
               arguments.reading.format = name == "txt" ? TextFormat::txt : TextFormat::jsonl;
             });
  add_text(command, "--column", "NAME", arguments.reading.column,
           "The text's field; default: text");
  command.add_flag("--json", arguments.json, "Print one JSON object a line");
}

void add_embedding_flags(CLI::App& command, Settings& settings) {
  command.option_defaults()->group("Speed");
  add_parsed(command, "--compute-type", "TYPE", "auto (default), float32, int16 or int8",
             [&](const std::string& name) { settings.compute_type = parse_compute_type(name); });
  add_text(command, "--device", "NAME", settings.device,
           "cpu (default), or reference for plain loops");
  add_count(command, "--threads", settings.threads, "Default: the CPUs that this process may use");
  add_count(command, "--batch-size", settings.batch_size, "Tokens that are encoded together");

  command.option_defaults()->group("Overriding the checkpoint");
  add_count(command, "--max-length", settings.max_length, "Tokens a text; longer texts are cut");
  add_parsed(command, "--pooling", "MODE[,MODE]",
             "mean, cls, max, mean_sqrt_len_tokens, weightedmean or lasttoken",
             [&](const std::string& names) {
               for (const std::string& name : CLI::detail::split(names, ','))
                 settings.pooling.push_back(parse_pooling(name));
             });
  command.add_flag_function(
      "--normalize,!--no-normalize", [&](std::int64_t yes) { settings.normalize = yes > 0; },
      "Scale vectors to length 1, or do not");
  add_text(command, "--prompt", "TEXT", settings.prompt, "Put before every text");
}

void add_commands(CLI::App& app, Arguments& arguments) {
  const auto add = [&](const char* name, const char* help,
                       void (*run)(const Arguments&)) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([run, &arguments] { run(arguments); });
  };
  CLI::App& embed = add("embed", "Turn texts into vectors", cli::embed);
  CLI::App& similarity =
      add("similarity", "Score the first text against each other one", cli::similarity);
  CLI::App& tokenize = add("tokenize", "Show the tokens of texts", cli::tokenize);
  CLI::App& verify =
      add("verify", "Measure how close and how fast the vectors are on your texts", cli::verify);
  CLI::App& download =
      add("download", "Fetch or update a model, and print its folder", cli::download);

  for (CLI::App* command : {&embed, &similarity, &tokenize, &verify})
    add_input_flags(*command, arguments);
  add_text(embed, "-o,--output", "FILE", arguments.output, "A .npy or .jsonl file");
  add_count(tokenize, "--max-length", arguments.settings.max_length, "Tokens a text; default: all");
  add_text(verify, "--vectors", "FILE", arguments.vectors,
           "A .npy file to compare with, not float32");
  add_count(verify, "--sample", arguments.sample,
            "The most texts to use; default: " + std::to_string(arguments.sample));

  add_text(download, "id", "ID", arguments.model, "The same as --model");
  for (CLI::App* command : {&embed, &similarity, &tokenize, &verify, &download})
    add_model_flags(*command, arguments);
  for (CLI::App* command : {&embed, &similarity, &verify})
    add_embedding_flags(*command, arguments.settings);
  for (CLI::App* command : {&embed, &similarity}) {
    add_text(*command, "--prompt-name", "NAME", arguments.prompt_name,
             "One of the model's prompts, such as query")
        ->excludes("--prompt");
  }
}

int run(int argc, char** argv) {
  Arguments arguments;
  arguments.settings.on_download = download_reporter();
  CLI::App app("MPNet embeddings: the vectors of sentence-transformers, without PyTorch.", "mpnet");
  app.set_version_flag("--version", "mpnet " + std::string(version()));
  app.require_subcommand(0, 1);
  add_commands(app, arguments);
  try {
    app.parse(shielded_arguments(argc, argv));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::string message = error.what();
    std::erase(message, kShield);
    throw UsageError(message);
  }
  if (app.get_subcommands().empty()) throw UsageError("a command is needed, such as embed");
  flush_output();
  return 0;
}

}  // namespace
}  // namespace mpnet::cli

int main(int argc, char** argv) {
  using namespace mpnet::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.
  try {
    return run(argc, argv);
  } catch (const UsageError& error) {
    note(std::string(error.what()) + " (see --help)");
    return kWrongCall;
  } catch (const std::bad_alloc&) {
    note("error: out of memory");
  } catch (const std::exception& error) {
    note(std::string("error: ") + error.what());
  }
  return kFailure;
}
