#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mpnet {

/// Follows JSON's brackets and strings a character at a time.
struct JsonNesting {
  static constexpr int kDeepest = 200;

  void step(char c) {
    if (quoted) {
      quoted = escaped || c != '"';
      escaped = !escaped && c == '\\';
    } else {
      quoted = c == '"';
      depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    }
  }

  int depth = 0;
  bool quoted = false;
  bool escaped = false;
};

/// Copying or printing a JSON value recurses, so its depth is checked before it is parsed.
bool nests_too_deep(std::string_view json);

/// A value in one of a model's JSON files. A missing field and a null are both absent. A value of
/// the wrong type throws ModelError, which names the file and the field.
class Json {
 public:
  Json() = default;

  static Json read(const std::filesystem::path& path);
  static Json read_if_any(const std::optional<std::filesystem::path>& path);
  static Json parse(std::string_view text, std::string source);

  explicit operator bool() const { return value_ != nullptr; }
  bool is_string() const;
  bool is_list() const;
  bool has(std::string_view key) const;  ///< Even if its value is null.

  Json operator[](std::string_view key) const;

  /// A list's items or an object's values, or nothing if absent.
  std::vector<Json> items() const;
  const std::string& key() const { return key_; }

  /// T is bool, std::size_t, double or std::string.
  template <class T>
  T as() const;

  template <class T>
  std::optional<T> optional() const {
    return *this ? std::optional(as<T>()) : std::nullopt;
  }

  template <class T>
  T value_or(T fallback) const {
    return *this ? as<T>() : std::move(fallback);
  }

  /// An object's JSON text, less some of its fields.
  std::string without(std::span<const std::string_view> keys) const;

  /// "file: 'field'", to start a message with.
  std::string where() const;

  /// Throws, saying what the value is and that it should be `expected`.
  [[noreturn]] void reject(std::string_view expected) const;

 private:
  struct Document;

  Json(std::shared_ptr<const Document> document, const nlohmann::json* value, std::string key);

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_ = nullptr;
  std::string key_;
};

}  // namespace mpnet
