#include "arguments.h"
#include "cli/run.h"

namespace mpnet::python {
namespace {

namespace fs = std::filesystem;

// A message may quote a path or a file's bytes, which need not be UTF-8.
nb::object decoded(std::string_view message) {
  return nb::bytes(message.data(), message.size()).attr("decode")("utf-8", "replace");
}

void set_error(const char* type, const nb::object& arguments) {
  PyErr_SetObject(import_module("mpnet.errors").attr(type).ptr(), arguments.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ItemError& error) {
    set_error("ItemError", nb::make_tuple(error.noun, error.index, decoded(error.cause)));
  } catch (const InputError& error) {
    set_error("InputError", decoded(error.what()));
  } catch (const ModelError& error) {
    set_error("ModelError", decoded(error.what()));
  } catch (const HubError& error) {
    set_error("HubError", decoded(error.what()));
  } catch (const FileError& error) {
    set_error("FileError", decoded(error.what()));
  } catch (const NumericError& error) {
    set_error("NumericError", decoded(error.what()));
  } catch (const Error& error) {
    set_error("Error", decoded(error.what()));
  }
}

std::optional<std::pair<fs::path, std::string>> source_of(const Sourced& model) {
  const std::optional<ModelSource> source = without_gil([&] { return model.source(); });
  return source ? std::optional(std::pair(fs::path(source->name), source->revision)) : std::nullopt;
}

int run_command(const std::vector<nb::bytes>& arguments) {
  std::vector<std::string> words;
  words.reserve(arguments.size());
  for (const nb::bytes& word : arguments) words.emplace_back(word.c_str(), word.size());
  return without_gil([&] { return cli::run(words, {.transport = make_transport()}); });
}

void bind_functions(nb::module_& module) {
  module.def("version", version);
  module.def("run_command", run_command);
  module.def("download", [](const fs::path& model, const nb::dict& keywords) {
    const Settings settings = settings_from(keywords);
    return without_gil([&] { return download(model.native(), settings); });
  });
  module.def("convert", [](const fs::path& model, const fs::path& to, const nb::dict& keywords) {
    const Settings settings = settings_from(keywords);
    without_gil([&] { convert(model.native(), to, settings); });
  });
}

}  // namespace
}  // namespace mpnet::python

NB_MODULE(_core, module) {
  using namespace mpnet::python;
  nb::set_leak_warnings(false);  // A daemon thread may well hold a model at exit.
  nb::register_exception_translator(translate);
  module.attr("DEFAULT_MODEL") = mpnet::kDefaultModel;
  nb::class_<mpnet::Sourced>(module, "Sourced").def("source", source_of);
  bind_functions(module);
  bind_config(module);
  bind_tokenizer(module);
  bind_embedding(module);
  bind_models(module);
  bind_tasks(module);
  bind_files(module);
  bind_training(module);
}
