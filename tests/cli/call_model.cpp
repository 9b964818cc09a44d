// Lets the Python tests call the six models: a JSON request on standard input, and the outputs on
// standard output. Arrays are objects of "shape" and "values".

#include <mpnet/mpnet.h>

#include <iostream>
#include <nlohmann/json.hpp>

namespace {

using nlohmann::json;
using namespace mpnet;

template <class T>
Array<T> array_from(const json& array) {
  auto result = Array<T>::filled(array["shape"]);
  std::ranges::copy(array["values"].get<std::vector<T>>(), result.values().begin());
  return result;
}

std::optional<IntArray> integers(const json& request, const char* name) {
  return request.contains(name) ? std::optional(array_from<std::int64_t>(request[name]))
                                : std::nullopt;
}

json to_json(const FloatArray& array) {
  return {{"shape", array.shape()}, {"values", array.values()}};
}

template <class Output>
json describe(const Output& output) {
  json result = json::object();
  for (const FloatArray& state : output.hidden_states)
    result["hidden_states"].push_back(to_json(state));
  for (const FloatArray& layer : output.attentions) result["attentions"].push_back(to_json(layer));
  if constexpr (requires { output.sequence_output; })
    result["last_hidden_state"] = to_json(output.sequence_output);
  if constexpr (requires { output.pooled_output; }) {
    if (output.pooled_output) result["pooler_output"] = to_json(*output.pooled_output);
  } else if (output.loss) {
    result["loss"] = *output.loss;
  }
  if constexpr (requires { output.logits; }) result["logits"] = to_json(output.logits);
  if constexpr (requires { output.start_logits; }) {
    result["start_logits"] = to_json(output.start_logits);
    result["end_logits"] = to_json(output.end_logits);
  }
  return result;
}

template <class Model>
json call(const json& request) {
  const Settings settings{.compute_type =
                              parse_compute_type(request.value("compute_type", "float32"))};
  const std::string source = request["model"];
  const Model model = request.contains("seed")
                          ? Model(MPNetConfig::from_json_file(source), request["seed"], settings)
                          : Model::from_pretrained(source, settings);
  if (request.contains("save")) model.save_pretrained(request["save"].get<std::string>());
  if (!request.contains("input_ids")) return json::object();

  const ModelInputs inputs{array_from<std::int64_t>(request["input_ids"]),
                           integers(request, "attention_mask"), integers(request, "position_ids"),
                           request.value("output_hidden_states", false),
                           request.value("output_attentions", false)};
  if constexpr (std::is_same_v<Model, MPNetForQuestionAnswering>) {
    if (request.contains("start_positions")) {
      return describe(model(inputs, array_from<std::int64_t>(request["start_positions"]),
                            array_from<std::int64_t>(request["end_positions"])));
    }
  } else if constexpr (!std::is_same_v<Model, MPNetModel>) {
    if (request.contains("labels")) {
      if constexpr (std::is_same_v<Model, MPNetForSequenceClassification>) {
        if (request["labels"]["values"][0].is_number_float())
          return describe(model(inputs, array_from<float>(request["labels"])));
      }
      return describe(model(inputs, array_from<std::int64_t>(request["labels"])));
    }
  }
  return describe(model(inputs));
}

}  // namespace

int main() try {
  const std::map<std::string, json (*)(const json&)> classes{
      {"Model", call<MPNetModel>},
      {"ForMaskedLM", call<MPNetForMaskedLM>},
      {"ForSequenceClassification", call<MPNetForSequenceClassification>},
      {"ForMultipleChoice", call<MPNetForMultipleChoice>},
      {"ForTokenClassification", call<MPNetForTokenClassification>},
      {"ForQuestionAnswering", call<MPNetForQuestionAnswering>}};
  const json request = json::parse(std::cin);
  std::cout << classes.at(request["class"])(request);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
