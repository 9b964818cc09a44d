#pragma once

#include <mpnet/mpnet.h>

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "server/server.h"

namespace mpnet::cli {

/// The command line, parsed. Each command reads the fields that it has flags for.
struct Arguments {
  std::string command;
  std::string model{kDefaultModel};
  bool model_given = false;
  Settings settings;
  std::optional<std::string> prompt_name;

  std::vector<std::string> texts;
  bool flags_ended = false;  ///< By "--", which says that they are texts whatever they look like.
  std::optional<std::string> input;
  ReadOptions reading;
  std::optional<std::string> second_column;
  bool pair = false;

  std::optional<std::string> output;
  bool json = false;
  bool restart = false;
  bool chunks = false;

  // search
  std::optional<std::string> queries;
  ReadOptions query_reading;
  std::optional<std::string> reranker;
  std::size_t candidates = SearchOptions{}.candidates;

  // search and verify
  std::optional<std::string> vectors;
  std::size_t sample = VerifyOptions{}.sample;

  // The heads
  std::optional<std::size_t> top_k;
  bool raw_scores = false;
  std::string query;
  std::optional<std::string> context;
  std::optional<std::string> context_file;
  bool always_answer = false;
  std::size_t max_answer_length = AnswerOptions{}.max_answer_length;

  // evaluate and train
  Task task = Task::classify;
  std::optional<std::string> label_column;
  std::optional<std::string> negative_column;
  std::optional<char> label_separator;
  std::string corpus;
  std::string judgements;
  std::optional<std::string> eval;
  std::optional<std::string> config;
  TrainOptions training;

  // tokenize
  TokenizeOptions tokenizing;
  bool words = false;
  bool no_special_tokens = false;
  bool details = false;

  // inspect
  std::optional<std::string> attention;

  // serve
  server::Options serving;
};

/// A wrong call that the parser could not see. The exit status is 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

void embed(const Arguments& arguments);
void tokenize(const Arguments& arguments);
void similarity(const Arguments& arguments);
void search(const Arguments& arguments);
void verify(const Arguments& arguments);
void classify(const Arguments& arguments);
void rerank(const Arguments& arguments);
void tag(const Arguments& arguments);
void answer(const Arguments& arguments);
void choose(const Arguments& arguments);
void fill_mask(const Arguments& arguments);
void evaluate(const Arguments& arguments);
void train(const Arguments& arguments);
void serve(const Arguments& arguments);
void inspect(const Arguments& arguments);
void download(const Arguments& arguments);
void convert(const Arguments& arguments);

}  // namespace mpnet::cli
