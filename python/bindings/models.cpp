#include "arguments.h"

namespace mpnet::python {
namespace {

template <class T>
using Input = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

// The package has made each input a contiguous array of int64, or of float32 for some labels.
template <class T>
std::optional<Array<T>> array_of(nb::handle value) {
  Input<T> input;
  if (value.is_none() || !nb::try_cast(value, input, false)) return std::nullopt;
  auto array = Array<T>::filled({input.shape_ptr(), input.shape_ptr() + input.ndim()});
  std::copy_n(input.data(), input.size(), array.values().begin());
  return array;
}

template <class Output>
Dictionary fields_of(Output output) {
  const auto each = [](std::vector<FloatArray>& arrays) {
    return nb::tuple(list_of(arrays, [](FloatArray& x) { return to_numpy(std::move(x)); }));
  };
  Dictionary fields;
  if constexpr (requires { output.loss; }) {
    if (output.loss) fields["loss"] = *output.loss;
  }
  if constexpr (requires { output.logits; }) fields["logits"] = to_numpy(std::move(output.logits));
  if constexpr (requires { output.start_logits; }) {
    fields["start_logits"] = to_numpy(std::move(output.start_logits));
    fields["end_logits"] = to_numpy(std::move(output.end_logits));
  }
  if constexpr (requires { output.sequence_output; })
    fields["last_hidden_state"] = to_numpy(std::move(output.sequence_output));
  if constexpr (requires { output.pooled_output; }) {
    fields["pooler_output"] = nb::none();
    if (output.pooled_output) fields["pooler_output"] = to_numpy(std::move(*output.pooled_output));
  }
  if (!output.hidden_states.empty()) fields["hidden_states"] = each(output.hidden_states);
  if (!output.attentions.empty()) fields["attentions"] = each(output.attentions);
  return fields;
}

template <class Model>
Dictionary call(const Model& model, const nb::dict& keywords) {
  const Keywords given(keywords);
  const auto integers = [&](const char* name) { return array_of<std::int64_t>(given[name]); };
  ModelInputs inputs{integers("input_ids").value_or(IntArray()), integers("attention_mask"),
                     integers("position_ids")};
  given.read("output_hidden_states", inputs.output_hidden_states)
      .read("output_attentions", inputs.output_attentions);
  const auto run = [&](const auto&... labels) {
    return fields_of(without_gil([&] { return model(inputs, labels...); }));
  };

  if constexpr (std::is_same_v<Model, MPNetForQuestionAnswering>) {
    const auto starts = integers("start_positions");
    const auto ends = integers("end_positions");
    if (starts && ends) return run(*starts, *ends);
    if (starts || ends) throw InputError("start_positions and end_positions go together");
  } else if constexpr (!std::is_same_v<Model, MPNetModel>) {
    if (const auto labels = integers("labels")) return run(*labels);
    if constexpr (std::is_same_v<Model, MPNetForSequenceClassification>) {
      if (const auto values = array_of<float>(given["labels"])) return run(*values);
    }
  }
  return run();
}

template <class Model>
void bind_model(nb::module_& module, const char* name) {
  const auto make = [](const MPNetConfig& shared, const nb::dict& keywords) {
    const MPNetConfig config = auto(shared);  // Another thread may change Python's.
    const Settings settings = settings_from(keywords);
    std::size_t seed = 0;
    Keywords(keywords).read("seed", seed);
    return without_gil([&] { return Model(config, seed, settings); });
  };
  loadable<Model>(module, name)
      .def_static("make", make)
      .def("call", call<Model>)
      .def("save", save<Model>)
      .def("config", [](const Model& model) { return model.config(); })
      .def("compute_type", [](const Model& model) { return to_string(model.compute_type()); });
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_model<MPNetModel>(module, "MPNetModel");
  bind_model<MPNetForMaskedLM>(module, "MPNetForMaskedLM");
  bind_model<MPNetForSequenceClassification>(module, "MPNetForSequenceClassification");
  bind_model<MPNetForMultipleChoice>(module, "MPNetForMultipleChoice");
  bind_model<MPNetForTokenClassification>(module, "MPNetForTokenClassification");
  bind_model<MPNetForQuestionAnswering>(module, "MPNetForQuestionAnswering");
}

}  // namespace mpnet::python
