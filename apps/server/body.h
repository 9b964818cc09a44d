#pragma once

#include <deque>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "memory.h"
#include "server.h"

namespace mpnet::server {

/// A value in a request's body. To read it as what it is not throws a Refusal that names it.
class Field {
 public:
  Field(const nlohmann::json& value, std::string name) : value_(&value), name_(std::move(name)) {}

  /// Whether it is there and is not null.
  explicit operator bool() const { return !value_->is_null(); }
  bool is_text() const { return value_->is_string(); }
  bool is_list() const { return value_->is_array(); }
  bool is_object() const { return value_->is_object(); }
  bool is_empty() const;  ///< An empty text or list.
  /// A list that starts with a number.
  bool holds_ids() const { return is_list() && !is_empty() && value_->front().is_number(); }

  const std::string& name() const { return name_; }
  Field operator[](const char* key) const;
  std::vector<Field> items() const;

  std::string_view text() const;
  bool flag(bool usual) const;
  std::optional<std::size_t> count(std::size_t least, std::size_t most) const;
  std::vector<std::int32_t> ids() const;

  [[noreturn]] void reject(std::string_view expected) const;

 private:
  const nlohmann::json* value_;
  std::string name_;
};

/// A request's JSON object. The texts of its fields last as long as it does.
class Body {
 public:
  /// Checks the limits before it builds anything.
  Body(std::string_view text, const Options& options, Reservation& memory);

  Field operator[](const char* key) const { return Field(root_, "")[key]; }

  /// The same, or else from the object `parameters`, where Hugging Face's clients put options.
  Field option(const char* key) const;

  /// The elements of a list of inputs, of which there must be some, but not too many.
  std::vector<Field> batch(const Field& list) const;
  /// The same, or the field itself if it is one input and not a list of them.
  std::vector<Field> one_or_batch(const Field& field) const;

  std::string_view keep(std::string text) { return kept_.emplace_back(std::move(text)); }

 private:
  nlohmann::json root_;
  std::deque<std::string> kept_;
  std::size_t most_inputs_;
};

}  // namespace mpnet::server
