#include "train/history.h"

#include <nlohmann/json.hpp>

namespace mpnet {
namespace {

using Object = nlohmann::ordered_json;

constexpr std::chrono::seconds kRedrawing{20};

}  // namespace

History::History(const std::filesystem::path& folder, std::size_t size, std::size_t steps)
    : chart_(folder / "training_curves.svg"),
      log_(folder / "training_log.jsonl", "a+be"),
      steps_(steps) {
  log_.stop_buffering();
  const MappedFile earlier(folder / "training_log.jsonl");
  const std::string_view text = earlier.text().substr(0, size);
  for (std::size_t end = 0; (end = text.find('\n', size_)) != text.npos; size_ = end + 1)
    plot(Object::parse(text.substr(size_, end - size_), nullptr, false));
  log_.truncate(size_);
}

void History::add(const TrainingStep& step) {
  write({{"step", step.step},
         {"epoch", step.epoch},
         {"loss", step.loss},
         {"learning_rate", step.learning_rate},
         {"gradient_norm", step.gradient_norm},
         {"tokens", step.tokens},
         {"seconds", step.seconds}});
  if (std::chrono::steady_clock::now() - drawn_ > kRedrawing) draw();
}

void History::add(const TrainedModel& model, const Evaluation& evaluation) {
  Object line{{"step", model.step}, {"epoch", model.epoch}};
  for (const auto& [name, value] : evaluation.metrics) line["evaluation"][name] = value;
  write(line);
  draw();
}

void History::write(const Object& line) {
  const std::string text = line.dump() + '\n';
  log_.write(text);
  size_ += text.size();
  plot(line);
}

void History::plot(const Object& line) {
  const auto add_point = [&](Curve& curve, const Object& value) {
    if (value.is_number() && line.value("step", Object()).is_number())
      curve.points.push_back({line["step"], value});
  };
  if (line.contains("loss")) add_point(curves_[0], line["loss"]);
  if (!line.contains("evaluation") || !line["evaluation"].is_object() || line["evaluation"].empty())
    return;
  const auto first = line["evaluation"].begin();
  curves_[1].title = "evaluation " + first.key();
  add_point(curves_[1], first.value());
}

void History::draw() {
  const std::string picture = draw_curves(curves_, steps_);
  File file(chart_, "wbe");  // In place, since a kill would leave a draft among the user's files.
  file.write(picture);
  file.flush();
  drawn_ = std::chrono::steady_clock::now();
}

}  // namespace mpnet
