#pragma once

// The private module mpnet._core. The package's Python classes give it their signatures and docs.

#include <mpnet/mpnet.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace mpnet::python {

namespace nb = nanobind;

using List = nb::typed<nb::list, nb::any>;
using Dictionary = nb::typed<nb::dict, nb::str, nb::any>;

void bind_config(nb::module_& module);
void bind_embedding(nb::module_& module);
void bind_files(nb::module_& module);
void bind_models(nb::module_& module);
void bind_tasks(nb::module_& module);
void bind_tokenizer(nb::module_& module);
void bind_training(nb::module_& module);

/// Reaches the hub through Python's standard library.
std::shared_ptr<hub::Transport> make_transport();

}  // namespace mpnet::python
