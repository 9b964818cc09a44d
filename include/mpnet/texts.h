#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace mpnet {

/// A parameter type that views one UTF-8 text, a braced list of them, or any container of them.
/// It copies no text, so it must not outlive the call that it is passed to.
class Texts {
 public:
  Texts() = default;
  Texts(std::initializer_list<std::string_view> texts) : views_(texts) {}

  template <std::convertible_to<std::string_view> Text>
  Texts(const Text& text) : views_(1, std::string_view(text)) {}

  template <class Container>
    requires std::convertible_to<typename Container::value_type, std::string_view>
  Texts(const Container& texts) : views_(texts.begin(), texts.end()) {}

  std::size_t size() const { return views_.size(); }
  std::string_view operator[](std::size_t i) const { return views_[i]; }

 private:
  std::vector<std::string_view> views_;
};

}  // namespace mpnet
