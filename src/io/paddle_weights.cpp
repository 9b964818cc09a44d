#include <algorithm>

#include "base/utf8.h"
#include "io/pickled_array.h"
#include "io/pickled_weights.h"

namespace mpnet {
namespace {

using Kind = Pickled::Kind;

// `tuple` and `eval` are two ways in which Paddle wraps an array. They are matched, never called.
constexpr std::string_view kPaddleGlobals[] = {
    kReconstructArray,         kEncode,          "numpy.ndarray",     "numpy.dtype",
    "collections.OrderedDict", "builtins.tuple", "__builtin__.tuple", "builtins.eval",
    "__builtin__.eval"};

const Pickled& unwrapped(const Pickled& value) {
  if (value.kind == Kind::sequence) return value[1];  // name, array
  if (value.kind != Kind::object) return value;
  if (value.text.ends_with(".tuple")) return value[0][1];
  if (!value.text.ends_with(".eval")) return value;
  if (value[0].as_text() != "data") {
    fail<ModelError>("{} asks for a Python expression to be evaluated; nothing was run",
                     *value.source);
  }
  return value[1].at("data");
}

// Paddle keeps bfloat16 as uint16.
std::string type_name(std::string_view code) {
  if (code == "u2") return "BF16";
  return code == "f4" ? "F32" : code == "f2" ? "F16" : std::string(code);
}

// Protocol 2 has no bytes, so each is a character of a UTF-8 string.
StoredTensor from_latin1(const std::shared_ptr<MappedFile>& file, std::string_view text) {
  const std::size_t size = count_code_points(text);
  file->evict(std::as_bytes(std::span(text)));
  const auto read = [file, text, size] {
    std::shared_ptr<std::byte> memory = allocate_bytes(size + 1);
    std::byte* const out = memory.get();
    std::size_t count = 0;
    unsigned last = 0;
    for (const char next : text) {  // Without branches, which random bytes would defeat.
      const auto byte = static_cast<unsigned char>(next);
      const bool continues = is_utf8_continuation(next) && count > 0;
      last = continues ? (last << 6) | (byte & 0x3F) : byte;
      count -= continues ? 1 : 0;
      out[count++] = static_cast<std::byte>(last);
    }
    file->evict(std::as_bytes(std::span(text)));
    return memory;
  };
  return {.size = size, .read = read};
}

}  // namespace

StoredTensors read_paddle_weights(const std::filesystem::path& path) {
  const std::shared_ptr<MappedFile> file = map_weights(path);
  Unpickler reader(file->text(), path.string(), kPaddleGlobals);
  const Pickled& state_dict = reader.load();
  if (state_dict.entries.empty()) state_dict.reject("a state dict of tensors");

  StoredTensors tensors;
  for (const auto& [key, value] : state_dict.entries) {
    const std::string name(key->as_text());
    if (name == "UnpackBigParamInfor@@") {
      fail<ModelError>("{} has a tensor of over 1 GB in slices; save it again with protocol=4",
                       path.string());
    }
    if (name.ends_with("@@")) continue;  // A table of Paddle's internal names.
    const PickledArray array = PickledArray::from(unwrapped(*value));
    const Pickled& data = *array.data;
    const bool encoded = data.is_call_of(kEncode) && data[1].as_text() == "latin1";
    if (!encoded && data.kind != Kind::bytes) data.reject(fmt::format("the bytes of '{}'", name));

    StoredTensor tensor =
        encoded ? from_latin1(file, data[0].as_text()) : StoredTensor::in_place(file, data.text);
    tensor.origin = fmt::format("tensor '{}' in {}", name, path.string());
    tensor.type = type_name(array.type);
    tensor.shape = array.shape;
    if (array.shape.size() == 2)
      tensor.strides = array.fortran_order ? Shape{1, array.shape[0]} : Shape{array.shape[1], 1};
    tensors[name] = std::move(tensor);
  }
  return tensors;
}

}  // namespace mpnet
