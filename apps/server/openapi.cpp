// The description is made from the tables of routes, so that it cannot leave one out.

#include <mpnet/version.h>

#include "errors.h"
#include "results/results.h"
#include "routes.h"
#include "schemas.h"  // The build makes it from schemas.json.

namespace mpnet::server {
namespace {

JsonObject content(const std::string& schema) {
  return {{"application/json", {{"schema", {{"$ref", "#/components/schemas/" + schema}}}}}};
}

JsonObject operation(const char* path, const char* summary, const JsonObject& result,
                     bool needs_key) {
  const Api api = api_of(path);
  const JsonObject error = content(api == Api::tei      ? "Error"
                                   : api == Api::openai ? "OpenAiError"
                                                        : "OllamaError");
  JsonObject described{{"summary", summary}};
  described["responses"]["200"] = {{"description", "Done"}, {"content", result}};
  described["responses"]["default"] = {
      {"description", "Refused. After a 429, try again when Retry-After says"}, {"content", error}};
  if (needs_key) described["security"].push_back({{"key", JsonObject::array()}});
  return described;
}

}  // namespace

std::string openapi(const Site& site) {
  const bool keyed = site.options.api_key.has_value();
  JsonObject document{{"openapi", "3.1.0"},
                      {"info", {{"title", "mpnet.cpp"}, {"version", version()}}}};
  for (const auto& [path, text, needs_key, schema, summary] : pages()) {
    const JsonObject result = schema != nullptr ? content(schema) : JsonObject::object();
    document["paths"][path]["get"] = operation(path, summary, result, keyed && needs_key);
  }
  for (const auto& [path, translate, schema, summary] : endpoints()) {
    JsonObject& post = document["paths"][path]["post"] =
        operation(path, summary, content(fmt::format("{}Response", schema)), keyed);
    post["requestBody"] = {{"required", true},
                           {"content", content(fmt::format("{}Request", schema))}};
  }
  document["components"]["schemas"] = JsonObject::parse(kSchemas);
  document["components"]["securitySchemes"]["key"] = {{"type", "http"}, {"scheme", "bearer"}};
  return json_text(document);
}

}  // namespace mpnet::server
