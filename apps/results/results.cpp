#include "results.h"

#include <fmt/format.h>

#include <algorithm>

namespace mpnet {
namespace {

JsonObject with_place(JsonObject object, const TextSpan& span) {
  object["start"] = span.characters.begin;
  object["end"] = span.characters.end;
  return object;
}

}  // namespace

double shortest(float value) { return std::strtod(fmt::to_string(value).c_str(), nullptr); }

std::string json_text(const JsonObject& value) {
  return value.dump(-1, ' ', false, JsonObject::error_handler_t::replace);
}

void append_json_string(std::string_view text, std::string& out) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!std::ranges::all_of(text, is_plain)) return void(out += json_text(text));
  out.append(1, '"').append(text) += '"';
}

JsonObject labels_json(const TextClassifier& model, std::span<const Scored> labels) {
  JsonObject list = JsonObject::array();
  for (const auto [index, score] : labels)
    list.push_back({{"label", model.labels()[index]}, {"score", shortest(score)}});
  return list;
}

JsonObject choice_json(const std::vector<float>& probabilities,
                       std::span<const std::string> choices) {
  const auto [index, score] = top_k(probabilities, 1)[0];
  JsonObject result{{"index", index}, {"choice", choices[index]}, {"score", shortest(score)}};
  for (const float probability : probabilities) result["scores"].push_back(shortest(probability));
  return result;
}

JsonObject entities_json(const std::vector<Entity>& entities) {
  JsonObject list = JsonObject::array();
  for (const auto& [label, score, span] : entities)
    list.push_back(
        with_place({{"label", label}, {"score", shortest(score)}, {"text", span.text}}, span));
  return {{"entities", std::move(list)}};
}

JsonObject answers_json(const std::vector<Answer>& answers) {
  JsonObject list;
  for (const auto& [span, score] : answers) {
    JsonObject answer{
        {"answer", nullptr}, {"score", shortest(score)}, {"start", nullptr}, {"end", nullptr}};
    if (span) answer["answer"] = span->text;
    list.push_back(span ? with_place(std::move(answer), *span) : std::move(answer));
  }
  JsonObject result = list[0];
  result["answers"] = std::move(list);
  return result;
}

JsonObject masks_json(const std::vector<MaskFill>& masks) {
  JsonObject list;
  for (const MaskFill& fill : masks) {
    JsonObject mask = with_place(JsonObject::object(), fill.mask);
    for (const auto& [id, token, text, score] : fill.candidates) {
      mask["candidates"].push_back(
          {{"text", text}, {"score", shortest(score)}, {"token", token}, {"id", id}});
    }
    list.push_back(std::move(mask));
  }
  return {{"masks", std::move(list)}};
}

}  // namespace mpnet
