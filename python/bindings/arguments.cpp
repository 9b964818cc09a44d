#include "arguments.h"

#include <fmt/format.h>

namespace mpnet::python {
namespace {

std::string describe(nb::handle value) {
  std::string type = nb::inst_name(value).c_str();
  if (value.is_none()) return "None";
  const bool short_repr = nb::isinstance<nb::float_>(value) || nb::isinstance<nb::bool_>(value);
  return short_repr ? fmt::format("the {} {}", type, nb::repr(value).c_str()) : "of type " + type;
}

template <class Name>
std::string_view utf8_of(nb::handle text, const Name& name) {
  if (!nb::isinstance<nb::str>(text)) reject(name(), text, "a str");
  Py_ssize_t size = 0;
  if (const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size))
    return {bytes, static_cast<std::size_t>(size)};
  const nb::python_error error;
  if (!error.matches(PyExc_UnicodeEncodeError)) throw nb::python_error(error);
  throw InputError(fmt::format(
      "{} has a lone surrogate at character {}, which is no text; decode its source as UTF-8",
      name(), nb::cast<std::size_t>(error.value().attr("start"))));
}

TextRole parse_role(std::string_view name) {
  if (name == "query") return TextRole::query;
  if (name == "document") return TextRole::document;
  throw InputError("the role is '" + std::string(name) + "', which is not one of: query, document");
}

char parse_decimal(std::string_view mark) {
  if (mark != "," && mark != ".") throw InputError("decimal must be ',' or '.'");
  return mark[0];
}

}  // namespace

void reject(std::string_view name, nb::handle value, std::string_view expected) {
  throw nb::type_error(
      fmt::format("{} is {}, but must be {}", name, describe(value), expected).c_str());
}

nb::tuple TextViews::hold(nb::handle list, std::string_view name) {
  const nb::object items =
      nb::isinstance<nb::list>(list)
          ? nb::borrow(list)
          : call_python(import_module("mpnet._inputs").attr("as_list"), list, name);
  return nb::borrow<nb::tuple>(held_.emplace_back(nb::tuple(items)));
}

std::string_view TextViews::one(nb::handle text, std::string_view name) {
  return utf8_of(held_.emplace_back(nb::borrow(text)), [&] { return name; });
}

std::vector<std::string_view> TextViews::each(nb::handle list, std::string_view name) {
  if (nb::isinstance<nb::str>(list)) return {one(list, name)};
  std::vector<std::string_view> views;
  for (const nb::handle text : hold(list, name))
    views.push_back(utf8_of(text, [&] { return fmt::format("{}[{}]", name, views.size()); }));
  return views;
}

std::vector<std::vector<std::string_view>> TextViews::each_of_each(nb::handle lists,
                                                                   std::string_view name) {
  std::vector<std::vector<std::string_view>> views;
  for (const nb::handle list : hold(lists, name)) {
    const std::string own_name = fmt::format("{}[{}]", name, views.size());
    if (nb::isinstance<nb::str>(list)) reject(own_name, list, "a list of str");
    views.push_back(each(list, own_name));
  }
  return views;
}

nb::handle Keywords::operator[](const char* name) const {
  PyObject* const value = PyDict_GetItemString(dictionary_.ptr(), name);
  return value == nullptr ? Py_None : value;
}

void Keywords::convert(const char* name, nb::handle value, bool& target) {
  if (PyNumber_Check(value.ptr()) == 0) reject(name, value, "True or False");
  target = static_cast<bool>(nb::bool_(value));
}

void Keywords::convert(const char* name, nb::handle value, std::size_t& target) {
  if (PyIndex_Check(value.ptr()) == 0 || nb::isinstance<nb::bool_>(value))
    reject(name, value, "an int");
  const Py_ssize_t number = PyNumber_AsSsize_t(value.ptr(), nullptr);  // It clips.
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (number < 0) throw InputError(fmt::format("{} is {}, but cannot be negative", name, number));
  target = number;
}

void Keywords::convert(const char* name, nb::handle value, double& target) {
  if (nb::isinstance<nb::bool_>(value) || !nb::try_cast(value, target))
    reject(name, value, "a number");
}

void Keywords::convert(const char* name, nb::handle value, std::string& target) {
  target = utf8_of(value, [&] { return name; });
}

void Keywords::convert(const char* name, nb::handle value, std::filesystem::path& target) {
  if (!nb::try_cast(value, target)) reject(name, value, "a path");
}

EmbedOptions embed_options_from(const Keywords& given) {
  EmbedOptions options;
  given.read("prompt", options.prompt)
      .read("prompt_name", options.prompt_name)
      .read("role", options.role, parse_role)
      .read("normalize", options.normalize);
  return options;
}

ReadOptions reading_from(const Keywords& given) {
  ReadOptions options;
  given.read("input_format", options.format, parse_text_format)
      .read("column", options.column)
      .read("id_column", options.id_column)
      .read("encoding", options.encoding)
      .read("delimiter", options.delimiter, parse_delimiter)
      .read("header_line", options.header_line)
      .read("quotes", options.quotes)
      .read("short_rows", options.short_rows)
      .read("decimal", options.decimal, parse_decimal);
  return options;
}

ExampleOptions example_options_from(const Keywords& given) {
  ExampleOptions options{reading_from(given)};
  given.read("second_column", options.second_column)
      .read("label_column", options.label_column)
      .read("negative_column", options.negative_column)
      .read("label_separator", options.label_separator, parse_delimiter);
  return options;
}

Settings settings_from(const nb::dict& keywords) {
  Settings settings{.check_interrupt = check_signals, .transport = make_transport()};
  const Keywords given(keywords);
  given.read("revision", settings.revision)
      .read("cache_dir", settings.cache_dir)
      .read("offline", settings.offline)
      .read("token", settings.token)
      .read("compute_type", settings.compute_type, parse_compute_type)
      .read("device", settings.device)
      .read("threads", settings.threads)
      .read("batch_size", settings.batch_size)
      .read("max_length", settings.max_length)
      .read("overflow", settings.overflow, parse_overflow)
      .read("stride", settings.stride)
      .read("normalize", settings.normalize)
      .read("prompt", settings.prompt);
  if (TextViews views; !given["pooling"].is_none()) {
    for (const std::string_view mode : views.each(given["pooling"], "pooling"))
      settings.pooling.push_back(parse_pooling(mode));
  }
  settings.on_download = [](const DownloadProgress& progress) {
    with_gil([&] {
      call_python(import_module("mpnet._progress").attr("report_download"), progress.file,
                  progress.received, progress.total, progress.delay);
    });
  };
  return settings;
}

}  // namespace mpnet::python
