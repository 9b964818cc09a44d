#pragma once

// The tasks' results as JSON, which the command prints and the server sends.

#include <mpnet/tasks.h>

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

namespace mpnet {

using JsonObject = nlohmann::ordered_json;

/// The double that prints with the float's own shortest digits.
double shortest(float value);

/// On one line. Bytes that are not UTF-8 are replaced.
std::string json_text(const JsonObject& value);
/// The same for a short string, without the cost of making a value.
void append_json_string(std::string_view text, std::string& out);

JsonObject labels_json(const TextClassifier& model, std::span<const Scored> labels);
JsonObject choice_json(const std::vector<float>& probabilities,
                       std::span<const std::string> choices);
JsonObject entities_json(const std::vector<Entity>& entities);
JsonObject answers_json(const std::vector<Answer>& answers);
JsonObject masks_json(const std::vector<MaskFill>& masks);

}  // namespace mpnet
