#include "run.h"

#include <csignal>
#include <new>

#include "console.h"
#include "flags.h"
#include "job.h"
#include "process.h"

namespace mpnet::cli {
namespace {

constexpr int kWrongCall = 2;

constexpr const char* kTexts = "Without any, texts come from -i or standard input";
constexpr const char* kPair = "Take texts two at a time, or two fields of each record";
constexpr const char* kSecond = "The field with the second text; default: sentence2";
constexpr const char* kLines = "A file for the results, in JSON Lines";

Flags add_command(CLI::App& app, Arguments& arguments, const char* name,
                  void (*run)(const Arguments&), const char* help) {
  return {*app.add_subcommand(name, help)->callback([name, run, &arguments] {
            arguments.command = name;
            run(arguments);
          }),
          arguments};
}

void refuse_ray(const Arguments& /*arguments*/) {
  throw Error("this command is the Python package's; install mpnet-cpp[ray], and run its mpnet");
}

// clang-format off
void add_embedding_commands(CLI::App& app, Arguments& a) {
  add_command(app, a, "embed", embed, "Turn texts into vectors")
      .texts(kTexts)
      .toggle("--chunks", a.chunks, "A vector for each part of a text, with its place")
      .input().output("A .npy or .jsonl file")
      .model().speed().embedding().prompt_name();
  add_command(app, a, "search", search, "Find the records that are closest to queries")
      .texts("The queries")
      .text("--vectors", "FILE", a.vectors, "The .npy file that embed wrote; -i is its input").required()
      .text("--queries", "FILE", a.queries, "A file of queries")
      .count("--top-k", a.top_k, "Records to show for each query; default: 10")
      .text("--reranker", "ID|FOLDER", a.reranker, "A cross-encoder to order the closest again")
      .count("--candidates", a.candidates, "How many it sees; default: " + std::to_string(a.candidates))
      .group("Reading the queries").reading("--query-", a.query_reading)
      .input().text("-o,--output", "FILE", a.output, kLines)
      .model().speed().embedding().prompt_name();
  add_command(app, a, "ray", refuse_ray, "Embed a dataset on a Ray cluster")
      .texts("See its --help in the Python package").any_flags();
  add_command(app, a, "similarity", similarity, "Score the first text against each other one")
      .texts(kTexts).input().model().speed().embedding().prompt_name();
  add_command(app, a, "verify", verify, "Measure how close and how fast the vectors are")
      .texts(kTexts)
      .text("--vectors", "FILE", a.vectors, "A .npy file to compare with, not float32")
      .count("--sample", a.sample, "The most texts to use; default: " + std::to_string(a.sample))
      .input().model().speed().embedding();
}

void add_head_commands(CLI::App& app, Arguments& a) {
  const auto finish = [&](Flags& flags, const char* output = kLines) -> Flags& {
    return flags.input().output(output).model().speed().length();
  };
  finish(add_command(app, a, "classify", classify, "Give texts, or pairs of them, labels")
      .texts(kTexts)
      .toggle("--pair", a.pair, kPair)
      .text("--second-column", "NAME", a.second_column, kSecond)
      .count("--top-k", a.top_k, "Labels to show; default: those that the model chooses")
      .toggle("--raw-scores", a.raw_scores, "Logits rather than probabilities"),
      "A .jsonl file, or a .csv file that keeps the input's columns").overflow();
  add_command(app, a, "rerank", rerank, "Order documents by their relevance to a query")
      .text("query", "TEXT", a.query, "The query").required()
      .texts("The documents. Without any, they come from -i or standard input")
      .count("--top-k", a.top_k, "Documents to show; default: all")
      .toggle("--raw-scores", a.raw_scores, "Logits rather than probabilities")
      .input().text("-o,--output", "FILE", a.output, kLines).model().speed().length().overflow();
  finish(add_command(app, a, "tag", tag, "Find the entities in texts of any length")
      .texts(kTexts)
      .stride());
  finish(add_command(app, a, "answer", answer, "Find the answers to questions in a context")
      .texts("A question and its context, or only questions with --context or --context-file")
      .text("--context", "TEXT", a.context, "The context of every question")
      .text("--context-file", "FILE", a.context_file, "The same, from a text file")
      .text("--second-column", "NAME", a.second_column, "The context's field; default: context")
      .count("--top-k", a.top_k, "Answers to show; default: 1")
      .toggle("--always-answer", a.always_answer, "Never say that there is no answer")
      .count("--max-answer-length", a.max_answer_length, "In tokens; default: 30")
      .stride());
  finish(add_command(app, a, "choose", choose, "Pick the choice that best follows a prompt")
      .texts("A prompt and its choices. Without any, records come from -i or standard input")
      .text("--second-column", "NAME", a.second_column, "The choices' field; default: choices"))
      .overflow();
  finish(add_command(app, a, "fill-mask", fill_mask, "Predict each <mask> in texts")
      .texts(kTexts)
      .count("--top-k", a.top_k, "Tokens to show for each mask; default: 5"));
  add_command(app, a, "evaluate", evaluate, "Score a model on labelled data")
      .parsed("task", "TASK", "classify, regress, tag, answer, choose, mlm, embed or search",
              [&](const std::string& name) { a.task = parse_task(name); }).required()
      .input().labelled_fields()
      .text("--corpus", "FILE", a.corpus, "For search: the documents; -i gives the queries")
      .text("--qrels", "FILE", a.judgements, "For search: which documents are relevant")
      .model().speed().embedding();
}

void add_train_command(CLI::App& app, Arguments& a) {
  TrainOptions& options = a.training;
  add_command(app, a, "train", train, "Fine-tune a model, pre-train one, or distil it into a smaller one")
      .parsed("task", "TASK", "classify, regress, tag, answer, choose, mlm, embed, pretrain or distill",
              [&](const std::string& name) { a.task = parse_task(name); }).required()
      .group("Input and output")
      .text("--train", "FILE", a.input, "The examples, or plain texts for mlm, pretrain and distill").required()
      .text("--eval", "FILE", a.eval, "Others, to score each epoch on and keep the best")
      .text("-o,--output", "FOLDER", a.output, "For the model, its log and its chart").required()
      .toggle("--overwrite", options.overwrite, "Replace a model that is there, at the end")
      .toggle("--restart", options.restart, "Drop any unfinished run there")
      .count("--save-every", options.save_every, "Steps between saved states; default: five minutes")
      .toggle("--json", a.json, "Print the result as one JSON object")
      .group("Training")
      .text("--config", "FILE", a.config, "A config.json for random weights; -m gives the tokenizer")
      .parsed("--layers", "N|I,J,...", "For distill: so many of the teacher's (-m), or these; default: half",
              [&](const std::string& text) {
                if (!text.contains(',')) return void(options.layers = Flags::whole_number(text, 1));
                for (const std::string& layer : CLI::detail::split(text, ','))
                  options.kept_layers.push_back(Flags::whole_number(layer, 0));
              })
      .text("--student", "ID|FOLDER", options.student, "For distill: a model to start from instead")
      .parsed("--labels", "NAME,NAME", "Every class or tag in order, for files that number them",
              [&](const std::string& names) { options.labels = CLI::detail::split(names, ','); })
      .toggle("--freeze-encoder", options.freeze_encoder, "Train the head alone, which is far faster")
      .count("--epochs", options.epochs, "Default: 3, or 1 for embed; more for little data; 5,000 steps' worth for pretrain and distill")
      .count("--max-steps", options.max_steps, "Without --epochs, exactly so many")
      .count("--batch-size", options.batch_size, "Examples a step; default: 16, or 32 for matching pairs and distill")
      .number("--learning-rate", options.learning_rate, "Default: 2e-5 to 1e-4 by the task, and more from random weights")
      .number("--head-learning-rate", options.head_learning_rate, "Default: 3e-3 for a new head, unless it is fitted first")
      .number("--warmup", options.warmup, "The share of steps with a rising rate; default: 0.06")
      .number("--weight-decay", options.weight_decay, "Default: 0.01")
      .number("--max-grad-norm", options.max_grad_norm, "Default: 1; 0 for no clipping")
      .number("--dropout", options.dropout, "Default: the model's, but 0 for regress and distill")
      .count("--seed", options.seed, "Default: 0", 0)
      .action("--no-shuffle", "Keep the file's order", [&] { options.shuffle = false; })
      .group("Reading tables").reading("--", a.reading).labelled_fields()
      .model().arithmetic("auto (default), float32 or int16")
      .number("--activation-memory", options.activation_memory, "MB; a larger batch goes in parts; default: 512")
      .length().overflow().stride().pooling();
}

void add_tokenize_command(CLI::App& app, Arguments& a) {
  TokenizeOptions& options = a.tokenizing;
  add_command(app, a, "tokenize", tokenize, "Show the tokens of texts")
      .texts(kTexts)
      .toggle("--pair", a.pair, kPair)
      .toggle("--words", a.words, "The texts are lists of words, or words between spaces")
      .count("--max-length", options.max_length, "Tokens a text; default: all")
      .parsed("--truncation", "HOW", "longest_first (default), only_first, only_second or none",
              [&](const std::string& name) { options.truncation = parse_truncation(name); })
      .stride("Give what is cut off as windows that share N tokens")
      .parsed("--padding", "TO", "longest or max_length; default: none",
              [&](const std::string& name) { options.padding = parse_padding(name); })
      .count("--pad-to-multiple-of", options.pad_to_multiple_of, "With --padding")
      .choice<bool>("--padding-side", options.pad_left, {{"left", true}, {"right", false}},
              "Default: the tokenizer's")
      .toggle("--no-special-tokens", a.no_special_tokens, "Leave out <s> and </s>")
      .toggle("--details", a.details, "With --json: also masks, word ids and the decoded text")
      .input().text("--second-column", "NAME", a.second_column, kSecond).model();
}

void add_model_commands(CLI::App& app, Arguments& a) {
  add_command(app, a, "inspect", inspect, "Show a model's configuration, tensors and attention")
      .model_name("id", "The same as --model")
      .text("--attention", "TEXT", a.attention, "Draw this text's attention, into -o")
      .text("-o,--output", "FILE", a.output, "An .html file")
      .toggle("--json", a.json, "Print one JSON object")
      .model().speed();
  add_command(app, a, "download", download, "Fetch or update a model, and print its folder")
      .model_name("id", "The same as --model").model();
  add_command(app, a, "convert", convert, "Write a model as a folder with safetensors weights")
      .model_name("id", "The same as --model")
      .text("-o,--output", "FOLDER", a.output, "A new or empty folder").required()
      .model();
}
// clang-format on

int dispatch(const std::vector<std::string>& words, const Settings& defaults) {
  Arguments arguments;
  arguments.flags_ended = std::ranges::contains(words, std::string_view("--"));
  arguments.settings = defaults;
  arguments.settings.on_download = download_reporter();
  arguments.settings.check_interrupt = throw_if_interrupted;
  CLI::App app("MPNet's embeddings and task heads, without PyTorch.", "mpnet");
  app.set_version_flag("--version", "mpnet " + std::string(version()));
  app.require_subcommand(0, 1);
  add_embedding_commands(app, arguments);
  add_head_commands(app, arguments);
  add_train_command(app, arguments);
  add_serve_flags(add_command(app, arguments, "serve", serve,
                              "Serve a model to TEI's, OpenAI's and Ollama's clients"),
                  arguments);
  add_tokenize_command(app, arguments);
  add_model_commands(app, arguments);
  const int status = parse_and_run(app, words);
  flush_output();
  return status;
}

}  // namespace

int run(const std::vector<std::string>& words, const Settings& defaults) {
  prepare_process();
  try {
    return dispatch(words, defaults);
  } catch (const UsageError& error) {
    note(std::string(error.what()) + " (see --help)");
    return kWrongCall;
  } catch (const Interrupted& interrupted) {
    note(std::ranges::contains(words, std::string_view("--restart"))
             ? "stopped; the same command without --restart carries on from here"
             : "stopped; the same command carries on from here");
    std::raise(interrupted.signal);
  } catch (const std::bad_alloc&) {
    report_out_of_memory();
  } catch (const std::exception& error) {
    note(std::string("error: ") + error.what());
  }
  return EXIT_FAILURE;
}

}  // namespace mpnet::cli
