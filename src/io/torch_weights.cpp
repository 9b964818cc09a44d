#include <algorithm>
#include <optional>

#include "io/pickle.h"
#include "io/pickled_weights.h"
#include "io/zip.h"

namespace mpnet {
namespace {

constexpr std::string_view kRebuildTensor = "torch._utils._rebuild_tensor_v2";
constexpr std::string_view kRebuildParameter = "torch._utils._rebuild_parameter";

struct StorageType {
  std::string_view global;
  std::string_view name;
  std::size_t size;
};

constexpr StorageType kStorageTypes[] = {
    {"torch.FloatStorage", "F32", 4},     {"torch.HalfStorage", "F16", 2},
    {"torch.BFloat16Storage", "BF16", 2}, {"torch.DoubleStorage", "F64", 8},
    {"torch.LongStorage", "I64", 8},      {"torch.IntStorage", "I32", 4},
    {"torch.ByteStorage", "U8", 1},       {"torch.BoolStorage", "BOOL", 1}};

constexpr auto kTorchGlobals = [] {
  std::array<std::string_view, 3 + std::size(kStorageTypes)> globals{
      "collections.OrderedDict", kRebuildTensor, kRebuildParameter};
  std::ranges::transform(kStorageTypes, globals.begin() + 3, &StorageType::global);
  return globals;
}();

// A tensor is a view of a storage, which several may share.
struct View {
  std::string name;
  std::string key;
  const StorageType* type;
  std::size_t offset;
  Shape shape;
  Shape strides;
};

std::vector<View> views_in(const Pickled& state_dict) {
  std::vector<View> views;
  for (const auto& [name, value] : state_dict.entries) {
    const Pickled& tensor = value->is_call_of(kRebuildParameter) ? (*value)[0] : *value;
    if (!tensor.is_call_of(kRebuildTensor)) continue;
    const Pickled& storage = tensor[0];  // "storage", type, key, device, size
    const auto* type = std::ranges::find(kStorageTypes, storage[1].text, &StorageType::global);
    if (type == std::end(kStorageTypes)) storage.reject("a type of storage");
    views.push_back({std::string(name->as_text()), std::string(storage[2].as_text()), type,
                     tensor[1].as_size(), tensor[2].as_sizes(), tensor[3].as_sizes()});
  }
  if (views.empty()) state_dict.reject("a state dict of tensors");
  return views;
}

// The bytes that a view reaches, as far as its storage goes. Weights checks that they are enough.
std::pair<std::size_t, std::size_t> reach_of(const View& view, std::size_t storage_bytes) {
  const std::size_t elements = storage_bytes / view.type->size;
  const std::size_t first = std::min(view.offset, elements);
  double reach = 1;
  for (std::size_t i = 0; i < std::min(view.shape.size(), view.strides.size()); ++i) {
    reach += std::max(0.0, static_cast<double>(view.shape[i]) - 1) *
             static_cast<double>(view.strides[i]);
  }
  const auto count =
      static_cast<std::size_t>(std::min(reach, static_cast<double>(elements - first)));
  return {first * view.type->size, count * view.type->size};
}

void add(const View& view, StoredTensor bytes, const std::string& source, StoredTensors& tensors) {
  bytes.origin = fmt::format("tensor '{}' in {}", view.name, source);
  bytes.type = view.type->name;
  bytes.shape = view.shape;
  bytes.strides = view.strides;
  tensors[view.name] = std::move(bytes);
}

StoredTensors read_archive(const std::shared_ptr<MappedFile>& file, const std::string& source) {
  const auto archive = std::make_shared<const StoredZip>(file, source);
  // Every entry lies in one folder, whose name is arbitrary.
  const std::string folder = archive->first_name().substr(0, archive->first_name().find('/') + 1);
  if (archive->contains(folder + "byteorder") && archive->read(folder + "byteorder") != "little") {
    fail<ModelError>("{} was saved on a big-endian machine, which is not supported", source);
  }
  Unpickler reader(archive->read(folder + "data.pkl"), source, kTorchGlobals);
  StoredTensors tensors;
  for (const View& view : views_in(reader.load())) {
    const std::string entry = folder + "data/" + view.key;
    const std::string_view storage = archive->unchecked(entry);
    const auto [offset, size] = reach_of(view, storage.size());
    StoredTensor bytes = StoredTensor::in_place(file, storage.substr(offset, size));
    bytes.read = [archive, entry, read = std::move(bytes.read)] {
      archive->read(entry);
      return read();
    };
    add(view, std::move(bytes), source, tensors);
  }
  return tensors;
}

// Five pickles: a magic number, a version, the system, the state dict and its storages' keys. Then
// come the storages, each after its count of elements.
StoredTensors read_early_form(const std::shared_ptr<MappedFile>& file, const std::string& source) {
  constexpr std::string_view kMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  Unpickler reader(file->text(), source, kTorchGlobals);
  if (reader.load().text != kMagic) fail<ModelError>("{} is not a PyTorch checkpoint", source);
  reader.load();
  reader.load();
  const std::vector<View> views = views_in(reader.load());
  std::map<std::string_view, std::size_t> element_sizes;
  for (const View& view : views) element_sizes[view.key] = view.type->size;

  const Pickled& keys = reader.load();
  std::map<std::string_view, std::string_view> storages;
  for (const Pickled* key : keys.items) {
    const auto size = element_sizes.find(key->as_text());
    if (size == element_sizes.end()) keys.reject("only storages of the state dict's own tensors");
    const std::size_t count = std::min<std::size_t>(reader.take_unsigned(8), file->bytes().size());
    storages[key->text] = reader.take(count * size->second);
  }

  StoredTensors tensors;
  for (const View& view : views) {
    const auto storage = storages.find(view.key);
    if (storage == storages.end()) keys.reject(fmt::format("a storage for '{}'", view.name));
    const auto [offset, size] = reach_of(view, storage->second.size());
    add(view, StoredTensor::in_place(file, storage->second.substr(offset, size)), source, tensors);
  }
  return tensors;
}

}  // namespace

StoredTensors read_torch_weights(const std::filesystem::path& path) {
  const std::shared_ptr<MappedFile> file = map_weights(path);
  return (file->text().starts_with("PK") ? read_archive : read_early_form)(file, path.string());
}

}  // namespace mpnet
