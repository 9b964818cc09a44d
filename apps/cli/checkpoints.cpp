// The commands for a model as a whole: inspect, download and convert.

#include <fmt/ranges.h>

#include "report.h"

namespace mpnet::cli {
namespace {

JsonObject as_json(const Inspection& model) {
  JsonObject tensors = JsonObject::array();
  for (const auto& [name, type, shape] : model.tensors)
    tensors.push_back({{"name", name}, {"type", type}, {"shape", shape}});
  return {{"class", model.model_class},
          {"weights", model.weights.string()},
          {"parameters", model.parameters},
          {"compute_type", to_string(model.compute_type)},
          {"layer_arithmetic", model.layer_arithmetic},
          {"instruction_set", model.instruction_set},
          {"threads", model.threads},
          {"config", JsonObject::parse(model.config.to_json())},
          {"tensors", std::move(tensors)}};
}

// Such as "4 × fine int16, 8 × int16".
std::string runs_of(const std::vector<std::string>& names) {
  std::vector<std::string> runs;
  for (auto first = names.begin(); first != names.end();) {
    const auto last =
        std::find_if(first, names.end(), [&](const std::string& name) { return name != *first; });
    runs.push_back(fmt::format("{} × {}", last - first, *first));
    first = last;
  }
  return fmt::to_string(fmt::join(runs, ", "));
}

std::string as_table(const Inspection& model) {
  std::string table = fmt::format(
      "{} with {:.1f} million parameters, from {}\n\nKernels\n  {} on {} threads; layers: "
      "{}\n\nConfiguration\n",
      model.model_class, static_cast<double>(model.parameters) / 1e6,
      printable(model.weights.string()), model.instruction_set, model.threads,
      runs_of(model.layer_arithmetic));
  const JsonObject config = JsonObject::parse(model.config.to_json());
  for (const auto& field : config.items()) {
    if (field.key() != "label2id")
      table += fmt::format("  {:<32} {}", printable(field.key()), json_line(field.value()));
  }
  table += "\nTensors, with the first layer for all\n";
  for (const auto& [name, type, shape] : model.tensors) {
    if (name.find(".layer.") != name.find(".layer.0.")) continue;
    table += fmt::format("  {:<60} {:<5} {}\n", name, type, fmt::join(shape, " × "));
  }
  return table;
}

}  // namespace

void inspect(const Arguments& arguments) {
  if (arguments.attention && arguments.output) {
    const std::string extension = std::filesystem::path(*arguments.output).extension();
    if (!extension.empty() && extension != ".html" && extension != ".htm")
      throw UsageError(*arguments.output + ": the attention is a page, so name an .html file");
    return write_attention_page(arguments.model, *arguments.attention, *arguments.output,
                                arguments.settings);
  }
  if (arguments.attention || arguments.output)
    throw UsageError("--attention TEXT and -o FILE.html go together");
  const Inspection model = mpnet::inspect(arguments.model, arguments.settings);
  print(arguments.json ? json_line(as_json(model)) : as_table(model));
}

void download(const Arguments& arguments) {
  print(mpnet::download(arguments.model, arguments.settings).string() + '\n');
}

void convert(const Arguments& arguments) {
  mpnet::convert(arguments.model, arguments.output.value_or(""), arguments.settings);
}

}  // namespace mpnet::cli
