#include "train/run_settings.h"

#include <fmt/ranges.h>

namespace mpnet {
namespace {

std::string hash_of(const Examples& examples) {
  Fingerprint hash;
  for (const Example& x : examples) {
    hash.add(fmt::format("{} {} {} {} {}\n", x.texts.size(), x.labels.size(), x.score.value_or(0),
                         x.choice.value_or(0), x.answer_start.value_or(0)));
    for (const auto& list : {x.texts, x.labels, {x.label_text.value_or("")}}) {
      for (const std::string& text : list) hash.add(fmt::format("{} {}", text.size(), text));
    }
  }
  return hash.hexadecimal();
}

std::string hash_of(std::string_view text) {
  Fingerprint hash;
  hash.add(text);
  return hash.hexadecimal();
}

}  // namespace

RunSettings describe_run(const Syllabus& syllabus, const Recipe& recipe, std::size_t batch_size,
                         const TrainOptions& options) {
  const auto text = [](const auto& value) { return fmt::to_string(value); };
  const Settings& settings = options.settings;
  std::string pooling;
  for (const Pooling mode : settings.pooling) pooling.append(to_string(mode)) += ' ';
  RunSettings described{
      {"task", text(to_string(syllabus.task))},
      {"model", syllabus.start.revision},
      {"config", options.config ? hash_of(options.config->to_json()) : "the model's"},
      {"train", syllabus.set.corpus ? syllabus.set.corpus->hash() : hash_of(syllabus.train)},
      {"eval", hash_of(syllabus.eval)},
      {"labels", fmt::format("{}", fmt::join(options.labels, ","))},
      {"freeze_encoder", text(options.freeze_encoder)},
      {"steps", text(recipe.steps)},
      {"batch_size", text(batch_size)},
      {"learning_rate", text(recipe.encoder_rate)},
      {"head_learning_rate", text(recipe.head_rate)},
      {"warmup", text(options.warmup)},
      {"weight_decay", text(options.weight_decay)},
      {"max_grad_norm", text(options.max_grad_norm)},
      {"dropout", options.dropout ? text(*options.dropout) : "default"},
      {"seed", text(options.seed)},
      {"shuffle", text(options.shuffle)},
      {"max_length", text(syllabus.start.max_length)},
      {"stride", settings.stride ? text(*settings.stride) : "default"},
      {"pooling", pooling},
      {"normalize", settings.normalize ? text(*settings.normalize) : "the model's"}};
  if (!syllabus.teacher) return described;
  described["teacher"] = syllabus.teacher->base().source().value_or(ModelSource{}).revision;
  described["layers"] = options.kept_layers.empty()
                            ? text(syllabus.start.checkpoint.config.num_hidden_layers)
                            : fmt::format("[{}]", fmt::join(options.kept_layers, ", "));
  return described;
}

void require_same_run(const RunState& saved, const RunSettings& settings,
                      const std::filesystem::path& folder) {
  const auto require_same = [&](const std::string& name) {
    const std::string& value = saved.settings.at(name);
    const std::string now = settings.contains(name) ? settings.at(name) : "";
    if (now == value || (saved.diverged && name.ends_with("learning_rate"))) return;
    const bool hashed = name == "model" || name == "teacher" || name == "config" ||
                        name == "train" || name == "eval";
    fail<InputError>(
        "{} holds an unfinished run whose {} {}; repeat that run to finish it, or give --restart "
        "to drop it",
        folder.string(), name, hashed ? "was another" : fmt::format("was {}, not {}", value, now));
  };
  for (const char* name : {"task", "model"}) {  // These would explain the rest.
    if (saved.settings.contains(name)) require_same(name);
  }
  for (const auto& setting : saved.settings) require_same(setting.first);
}

}  // namespace mpnet
