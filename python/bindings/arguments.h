#pragma once

// From Python's values to the library's and back. An error names the argument.

#include "interpreter.h"

namespace mpnet::python {

[[noreturn]] void reject(std::string_view name, nb::handle value, std::string_view expected);

/// Views strings in place, and keeps them alive even if their lists change on another thread.
class TextViews {
 public:
  std::string_view one(nb::handle text, std::string_view name);
  std::vector<std::string_view> each(nb::handle list, std::string_view name);
  std::vector<std::vector<std::string_view>> each_of_each(nb::handle lists, std::string_view name);

 private:
  nb::tuple hold(nb::handle list, std::string_view name);

  std::vector<nb::object> held_;
};

/// Reads optional arguments. One that is absent or None leaves its target as it is.
class Keywords {
 public:
  explicit Keywords(nb::handle dictionary) : dictionary_(dictionary) {}

  nb::handle operator[](const char* name) const;

  template <class T>
  const Keywords& read(const char* name, T& target) const {
    if (const nb::handle value = (*this)[name]; !value.is_none()) convert(name, value, target);
    return *this;
  }

  /// For an enumeration.
  template <class T, class Target>
  const Keywords& read(const char* name, Target& target, T (*parse)(std::string_view)) const {
    std::optional<std::string> text;
    if (read(name, text); text) target = parse(*text);
    return *this;
  }

 private:
  static void convert(const char* name, nb::handle value, bool& target);
  static void convert(const char* name, nb::handle value, std::size_t& target);
  static void convert(const char* name, nb::handle value, double& target);
  static void convert(const char* name, nb::handle value, std::string& target);
  static void convert(const char* name, nb::handle value, std::filesystem::path& target);

  template <class T>
  static void convert(const char* name, nb::handle value, std::optional<T>& target) {
    convert(name, value, target.emplace());
  }

  nb::handle dictionary_;
};

Settings settings_from(const nb::dict& keywords);
EmbedOptions embed_options_from(const Keywords& given);
ReadOptions reading_from(const Keywords& given);
ExampleOptions example_options_from(const Keywords& given);

using Floats = nb::ndarray<nb::numpy, float>;
using Vectors = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

inline MatrixView view_of(const Vectors& vectors) {
  return {vectors.data(), vectors.shape(0), vectors.shape(1)};
}

/// An array that takes over the values of a Matrix or an Array.
template <class Owner>
auto to_numpy(Owner values, const std::vector<std::size_t>& shape) {
  import_numpy();
  auto owner = std::make_unique<Owner>(std::move(values));
  const nb::capsule capsule(owner.get(), [](void* p) noexcept { delete static_cast<Owner*>(p); });
  const std::span memory = owner.release()->values();
  return nb::ndarray<nb::numpy, typename decltype(memory)::value_type>(memory.data(), shape.size(),
                                                                       shape.data(), capsule);
}

inline Floats to_numpy(Matrix matrix) {
  const std::vector shape{matrix.rows(), matrix.columns()};
  return to_numpy(std::move(matrix), shape);
}

template <class T>
auto to_numpy(Array<T> array) {
  const std::vector shape = array.shape();
  return to_numpy(std::move(array), shape);
}

template <class Items, class Convert>
List list_of(Items&& items, const Convert& convert) {
  List list;
  for (auto&& item : items) list.append(convert(item));
  return list;
}

template <class Loaded>
Loaded load(const std::filesystem::path& model, const nb::dict& keywords) {
  const Settings settings = settings_from(keywords);
  return without_gil([&] {
    if constexpr (requires { Loaded::from_pretrained(model.native(), settings); }) {
      return Loaded::from_pretrained(model.native(), settings);
    } else {
      return Loaded(model.native(), settings);
    }
  });
}

/// The class of anything that loads a model.
template <class Model>
nb::class_<Model, Sourced> loadable(nb::module_& module, const char* name) {
  const auto init = [](Model* self, const std::filesystem::path& model, const nb::dict& keywords) {
    new (self) Model(load<Model>(model, keywords));
  };
  return nb::class_<Model, Sourced>(module, name).def("__init__", init);
}

template <class Model>
void save(const Model& model, const std::filesystem::path& folder) {
  without_gil([&] { model.save_pretrained(folder); });
}

}  // namespace mpnet::python
