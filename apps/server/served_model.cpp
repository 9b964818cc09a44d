#include "served_model.h"

#include <mpnet/checkpoints.h>
#include <mpnet/error.h>

#include <algorithm>

namespace mpnet::server {
namespace {

// In lower case, and without Ollama's usual tag.
std::string plain_name(std::string_view name) {
  constexpr std::string_view kTag = ":latest";
  std::string plain(name);
  for (char& c : plain) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return plain.substr(0, plain.size() - (plain.ends_with(kTag) ? kTag.size() : 0));
}

}  // namespace

ServedModel::ServedModel(const std::string& id, const Settings& settings, const Options& options)
    : id_(id),
      settings_(settings),
      task_(options.task ? *options.task : usual_task(id, settings)),
      model_(load()),
      tokenizer_(base().tokenizer()),
      source_(base().source().value_or(ModelSource{})),
      names_(options.served_model_names.empty() ? std::vector{id} : options.served_model_names) {
  if (task_ == Task::embed) {
    as<TextEmbedding>().measure("", {.prompt_name = options.prompt_name});
  } else if (options.prompt_name || !settings.pooling.empty() ||
             (settings.prompt && task_ != Task::classify)) {
    throw InputError(
        fmt::format("prompts and pooling are for embeddings, but {} is served for {}; see --task",
                    id, to_string(task_)));
  }

  // TEI's manual has clients send these placeholders, which name no model.
  aliases_ = {"", "tei", "text-embeddings-inference", id, source_.name};
  aliases_.insert(aliases_.end(), names_.begin(), names_.end());
  // Under any other owner, the bare name would be that of sentence-transformers' model.
  if (source_.name.starts_with('/') || source_.name.starts_with("sentence-transformers/"))
    aliases_.push_back(std::filesystem::path(source_.name).filename());
  std::ranges::transform(aliases_, aliases_.begin(), plain_name);
}

ServedModel::AnyModel ServedModel::load() const {
  switch (task_) {
    case Task::embed:
      return TextEmbedding(id_, settings_);
    case Task::classify:
      return TextClassifier(id_, settings_);
    case Task::tag:
      return Tagger(id_, settings_);
    case Task::answer:
      return QuestionAnswerer(id_, settings_);
    case Task::choose:
      return MultipleChooser(id_, settings_);
    case Task::mlm:
      return MaskFiller(id_, settings_);
    default:
      throw InputError("the task to serve must be embed, classify, tag, answer, choose or mlm");
  }
}

bool ServedModel::is_reranker() const {
  return task_ == Task::classify && as<TextClassifier>().labels().size() == 1;
}

std::string ServedModel::usual_route() const {
  if (task_ == Task::classify) return is_reranker() ? "/rerank" : "/predict";
  return fmt::format("/{}", task_ == Task::mlm ? "fill-mask" : to_string(task_));
}

const TextModel& ServedModel::base() const {
  return std::visit([](const TextModel& model) -> const TextModel& { return model; }, model_);
}

Refusal ServedModel::wrong_task() const {
  return {Fault::wrong_task,
          "this route is not for {}, which is served for the task '{}' (--task); use {}", names_[0],
          to_string(task_), usual_route()};
}

void ServedModel::require_name(std::string_view name) const {
  constexpr std::size_t kLongestName = 4096;
  if (std::ranges::contains(aliases_, plain_name(name.substr(0, kLongestName)))) return;
  throw Refusal(Fault::unknown_model,
                "the model '{}' is not here; this server has '{}'. Ask for that, or give the "
                "server more names with --served-model-name",
                name.substr(0, 200), names_[0]);
}

}  // namespace mpnet::server
