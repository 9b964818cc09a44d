#include "mpnet/checkpoints.h"
#include "runtime/loading.h"
#include "tasks/classifier_model.h"

namespace mpnet {

Task usual_task(std::string_view model, const Settings& settings) {
  const std::unique_ptr<ModelFiles> files = open_model(model, settings);
  // A cached copy is taken as it is, so that it needs neither a network nor a write.
  const bool cached = files->holds("config.json");
  const auto has = [&](const char* name) {
    return cached ? files->holds(name) : files->find(name).has_value();
  };
  if (has(kSetFitHead)) return Task::classify;
  const bool pooled = !settings.pooling.empty() || has("modules.json");
  switch (find_checkpoint(*files, find_encoder_folder(*files)).read().best_head()) {
    case Head::sequence:
      return Task::classify;
    case Head::token:
      return Task::tag;
    case Head::answer:
      return Task::answer;
    case Head::choice:
      return Task::choose;
    case Head::masked_lm:
      return pooled ? Task::embed : Task::mlm;
    default:
      return Task::embed;
  }
}

}  // namespace mpnet
