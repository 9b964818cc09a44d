#pragma once

#include <mpnet/tasks.h>
#include <mpnet/text_embedding.h>

#include <variant>

#include "refusal.h"
#include "server.h"

namespace mpnet::server {

/// The one model of a server, as the class for its task, and the names that it answers to.
class ServedModel {
 public:
  ServedModel(const std::string& id, const Settings& settings, const Options& options);

  const std::string& id() const { return id_; }
  const Settings& settings() const { return settings_; }
  const ModelSource& source() const { return source_; }
  const std::vector<std::string>& names() const { return names_; }  ///< The first is its own.
  Task task() const { return task_; }
  bool is_reranker() const;
  std::string usual_route() const;

  const TextModel& base() const;
  const MPNetTokenizer& tokenizer() const { return tokenizer_; }

  /// Throws Refusal if the model is for another task.
  template <class Model>
  const Model& as() const {
    if (const auto* model = std::get_if<Model>(&model_)) return *model;
    throw wrong_task();
  }

  /// Throws Refusal if a request's `model` means some other model.
  void require_name(std::string_view name) const;

 private:
  using AnyModel = std::variant<TextEmbedding, TextClassifier, Tagger, QuestionAnswerer,
                                MultipleChooser, MaskFiller>;

  AnyModel load() const;
  Refusal wrong_task() const;

  std::string id_;
  Settings settings_;
  Task task_;
  AnyModel model_;
  MPNetTokenizer tokenizer_;
  ModelSource source_;
  std::vector<std::string> names_;
  std::vector<std::string> aliases_;  // Every name that it accepts, as `plain_name` gives them.
};

}  // namespace mpnet::server
