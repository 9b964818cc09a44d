#include "io/json.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/file.h"

namespace mpnet {
bool nests_too_deep(std::string_view json) {
  JsonNesting nesting;
  for (const char c : json) {
    nesting.step(c);
    if (nesting.depth > JsonNesting::kDeepest) return true;
  }
  return false;
}

struct Json::Document {  // NOLINT(bugprone-exception-escape): a null JSON value cannot throw.
  nlohmann::json root;
  std::string source;
};

Json::Json(std::shared_ptr<const Document> document, const nlohmann::json* value, std::string key)
    : document_(std::move(document)),
      value_(value == nullptr || value->is_null() ? nullptr : value),
      key_(std::move(key)) {}

Json Json::read(const std::filesystem::path& path) {
  return parse(File(path, "rbe").read_all(), path.string());
}

Json Json::read_if_any(const std::optional<std::filesystem::path>& path) {
  return path ? read(*path) : Json();
}

Json Json::parse(std::string_view text, std::string source) {
  auto document = std::make_shared<Document>();
  document->source = std::move(source);
  if (nests_too_deep(text)) {
    fail<ModelError>("{} nests lists and objects more than {} deep", document->source,
                     JsonNesting::kDeepest);
  }
  try {
    document->root = nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    if (error.byte > text.size()) fail<ModelError>("{} is cut off", document->source);
    fail<ModelError>("{} is not valid JSON at byte {}", document->source, error.byte);
  } catch (const nlohmann::json::out_of_range&) {
    fail<ModelError>("{} holds a number that is too large", document->source);
  }
  return {document, &document->root, ""};
}

bool Json::is_string() const { return *this && value_->is_string(); }
bool Json::is_list() const { return *this && value_->is_array(); }
bool Json::has(std::string_view key) const { return *this && value_->contains(key); }

Json Json::operator[](std::string_view key) const {
  if (*this && !value_->is_object()) reject("an object");
  return {document_, has(key) ? &value_->at(key) : nullptr, std::string(key)};
}

std::vector<Json> Json::items() const {
  if (!*this) return {};
  if (!value_->is_structured()) reject("a list or an object");
  std::vector<Json> items;
  items.reserve(value_->size());
  for (auto item = value_->begin(); item != value_->end(); ++item) {
    items.push_back({document_, &*item, is_list() ? key_ : item.key()});
  }
  return items;
}

template <class T>
T Json::as() const {
  if constexpr (std::is_same_v<T, bool>) {
    if (!*this || !value_->is_boolean()) reject("true or false");
  } else if constexpr (std::is_same_v<T, std::size_t>) {
    if (!*this || !value_->is_number_unsigned()) reject("a whole number");
  } else if constexpr (std::is_same_v<T, double>) {
    if (!*this || !value_->is_number()) reject("a number");
  } else {
    if (!is_string()) reject("a string");
  }
  return value_->get<T>();
}

template bool Json::as() const;
template std::size_t Json::as() const;
template double Json::as() const;
template std::string Json::as() const;

std::string Json::without(std::span<const std::string_view> keys) const {
  nlohmann::json rest = *value_;
  for (const std::string_view key : keys) rest.erase(key);
  return rest.dump();
}

std::string Json::where() const {
  const std::string source = document_ ? document_->source : "the model's settings";
  return key_.empty() ? source : fmt::format("{}: '{}'", source, key_);
}

void Json::reject(std::string_view expected) const {
  std::string actual = "missing";
  if (*this)
    actual = value_->is_structured() ? (is_list() ? "a list" : "an object") : value_->dump();
  fail<ModelError>("{} is {}, but should be {}", where(), actual, expected);
}

}  // namespace mpnet
