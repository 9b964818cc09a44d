#include <bit>

#include "arguments.h"

namespace mpnet::python {
namespace {

using Ids = std::vector<std::int32_t>;

// A batch's encodings, each window a row of its own.
class Rows {
 public:
  explicit Rows(std::vector<Encoding> encodings) {
    rows_.reserve(encodings.size());
    for (std::size_t i = 0; i < encodings.size(); ++i) {
      std::vector<Encoding> windows = std::move(encodings[i].overflowing);
      rows_.push_back(std::move(encodings[i]));
      std::ranges::move(windows, std::back_inserter(rows_));
      samples.resize(rows_.size(), i);
    }
  }

  Ids row(std::string_view field, std::size_t i) const {
    const Encoding& encoding = rows_.at(i);
    if (field == "attention_mask") return encoding.attention_mask();
    if (field == "token_type_ids") return encoding.token_type_ids();
    if (field == "special_tokens_mask") return encoding.special_tokens_mask();
    if (field == "position_ids") return encoding.position_ids();
    if (field == "sequence_ids") return encoding.sequence_ids();
    return field == "word_ids" ? encoding.word_ids : encoding.ids;
  }

  List lists(std::string_view field) const {
    if (field == kOffsets) {
      return list_of(rows_, [](const Encoding& encoding) {
        return list_of(encoding.offsets,
                       [](Offsets at) { return nb::make_tuple(at.begin, at.end); });
      });
    }
    // Making an int for each id would take longer than finding it, so equal ids share one.
    std::vector<std::pair<std::int32_t, nb::object>> made(
        std::bit_ceil(std::min<std::size_t>(16 * rows_.size(), 1 << 15)));
    List all;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Ids values = row(field, i);
      const nb::object list = or_throw(PyList_New(std::ssize(values)));
      for (Py_ssize_t t = 0; const std::int32_t value : values) {
        auto& [known, object] = made[value & (made.size() - 1)];
        if (known != value || !object.is_valid())
          std::tie(known, object) = std::pair(value, nb::int_(value));
        PyList_SetItem(list.ptr(), t++, object.inc_ref().ptr());
      }
      all.append(list);
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    return all;
  }

  auto array(std::string_view field) const {
    const std::size_t length = rows_.empty() ? 0 : rows_[0].ids.size();
    if (std::ranges::count(lengths(), length) != std::ssize(rows_))
      throw InputError("rows of different lengths make no array; give padding=True");
    IntArray::Shape shape{rows_.size(), length};
    if (field == kOffsets) shape.push_back(2);
    IntArray values = IntArray::filled(shape);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      auto out = values.at({i}).begin();
      if (field != kOffsets) {
        std::ranges::copy(row(field, i), out);
        continue;
      }
      for (const Offsets at : rows_[i].offsets)
        out = std::ranges::copy(std::array{at.begin, at.end}, out).out;
    }
    return to_numpy(std::move(values));
  }

  std::vector<std::size_t> lengths() const {
    std::vector<std::size_t> counts(rows_.size());
    std::ranges::transform(rows_, counts.begin(), [](const Encoding& e) { return e.ids.size(); });
    return counts;
  }

  std::vector<std::size_t> samples;  // The input that each row came from.

 private:
  static constexpr std::string_view kOffsets = "offset_mapping";

  std::vector<Encoding> rows_;
};

TokenizeOptions options_from(const Keywords& given) {
  TokenizeOptions options;
  bool offsets = false;
  given.read("max_length", options.max_length)
      .read("truncation", options.truncation, parse_truncation)
      .read("overflow", options.overflow)
      .read("stride", options.stride)
      .read("padding", options.padding, parse_padding)
      .read("pad_to_multiple_of", options.pad_to_multiple_of)
      .read("pad_left", options.pad_left)
      .read("add_special_tokens", options.add_special_tokens)
      .read("offsets", offsets);
  options.offsets = offsets ? OffsetUnit::code_points : OffsetUnit::none;
  options.word_ids = true;
  return options;
}

Rows encode(const MPNetTokenizer& tokenizer, const nb::kwargs& keywords) {
  const Keywords given(keywords);
  bool split = false;
  given.read("is_split_into_words", split);
  TextViews views;
  const auto read = [&](const char* name) {
    std::vector<TokenizerInput::Text> texts;
    if (split) {
      for (const auto& words : views.each_of_each(given[name], name))
        texts.emplace_back(Words{words});
    } else {
      for (const std::string_view text : views.each(given[name], name)) texts.emplace_back(text);
    }
    return texts;
  };

  std::vector<TokenizerInput> inputs;
  for (auto& text : read("text")) inputs.push_back({std::move(text)});
  if (!given["text_pair"].is_none()) {
    auto seconds = read("text_pair");
    if (seconds.size() != inputs.size()) throw InputError("text and text_pair differ in length");
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i].second = std::move(seconds[i]);
  }
  const TokenizeOptions options = options_from(given);
  return without_gil([&] { return Rows(tokenizer.encode_inputs(inputs, options)); });
}

Rows wrap(const MPNetTokenizer& tokenizer, const Ids& first, const std::optional<Ids>& second) {
  return Rows({second ? tokenizer.wrap(first, *second) : tokenizer.wrap(first)});
}

Dictionary special_ids(const MPNetTokenizer& tokenizer) {
  const SpecialIds& ids = tokenizer.special_ids();
  Dictionary roles;
  roles["bos"] = ids.bos;
  roles["eos"] = ids.eos;
  roles["unk"] = ids.unknown;
  roles["pad"] = ids.pad;
  roles["mask"] = ids.mask;
  return roles;
}

}  // namespace

void bind_tokenizer(nb::module_& module) {
  nb::class_<Rows>(module, "Rows")
      .def("row", &Rows::row)
      .def("lists", &Rows::lists)
      .def("array", &Rows::array)
      .def("__len__", [](const Rows& rows) { return rows.samples.size(); })
      .def("lengths", &Rows::lengths)
      .def_ro("samples", &Rows::samples);
  nb::class_<MPNetTokenizer>(module, "Tokenizer")
      .def_static("load", load<MPNetTokenizer>)
      .def("save", save<MPNetTokenizer>)
      .def("encode", encode)
      .def("wrap", wrap, nb::arg("first"), nb::arg("second").none())
      .def("decode", [](const MPNetTokenizer& tokenizer, const Ids& ids,
                        bool skip) { return tokenizer.decode(ids, skip); })
      .def("id_to_token", &MPNetTokenizer::id_to_token)
      .def("token_to_id", &MPNetTokenizer::token_to_id)
      .def("is_special", &MPNetTokenizer::is_special)
      .def("special_ids", special_ids)
      .def("pads_left", &MPNetTokenizer::pads_left)
      .def("vocab_size", &MPNetTokenizer::vocab_size)
      .def("model_max_length", &MPNetTokenizer::model_max_length);
}

}  // namespace mpnet::python
