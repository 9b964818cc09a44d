#include "io/safetensors.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/integers.h"
#include "io/json.h"

namespace mpnet {
namespace {

constexpr std::uint64_t kLongestHeader = 100'000'000;  // The format's own limit.

Shape whole_numbers(const Json& list) {
  Shape numbers;
  for (const Json& item : list.items()) numbers.push_back(item.as<std::size_t>());
  return numbers;
}

}  // namespace

StoredTensors read_safetensors(const std::filesystem::path& path) {
  const std::shared_ptr<MappedFile> file = map_weights(path);
  const std::string_view bytes = file->text();
  const auto require_size = [&](std::size_t offset, std::size_t count) {
    if (count > bytes.size() - offset) fail_as_cut_off(path.string(), bytes.size());
  };

  std::uint64_t header_size = 0;
  require_size(0, sizeof header_size);
  std::memcpy(&header_size, bytes.data(), sizeof header_size);
  if (header_size > kLongestHeader) fail<ModelError>("{} is not a safetensors file", path.string());
  require_size(sizeof header_size, header_size);
  const Json header =
      Json::parse(bytes.substr(sizeof header_size, header_size), "the header of " + path.string());

  const std::size_t data = sizeof header_size + header_size;
  StoredTensors tensors;
  for (const Json& entry : header.items()) {
    if (entry.key() == "__metadata__") continue;
    const Shape range = whole_numbers(entry["data_offsets"]);
    if (range.size() != 2 || range[0] > range[1]) {
      fail<ModelError>("{} has no valid 'data_offsets'", entry.where());
    }
    require_size(data, range[1]);
    StoredTensor tensor =
        StoredTensor::in_place(file, bytes.substr(data + range[0], range[1] - range[0]));
    tensor.origin = fmt::format("tensor '{}' in {}", entry.key(), path.string());
    tensor.type = entry["dtype"].as<std::string>();
    tensor.shape = whole_numbers(entry["shape"]);
    tensors[entry.key()] = std::move(tensor);
  }
  return tensors;
}

void write_safetensors(const Weights& weights, File& file) {
  // The widest type comes first, so that every tensor is aligned.
  std::vector<std::pair<std::string, StoredTensor>> order(weights.stored().begin(),
                                                          weights.stored().end());
  std::stable_partition(order.begin(), order.end(),
                        [](const auto& entry) { return entry.second.type == "F32"; });

  nlohmann::json header{{"__metadata__", {{"format", "pt"}}}};
  std::size_t offset = 0;
  for (const auto& [name, stored] : order) {
    std::size_t size = stored.type == "F32" ? 4 : 2;
    for (const std::size_t extent : stored.shape) size *= extent;
    header[name] = {
        {"dtype", stored.type}, {"shape", stored.shape}, {"data_offsets", {offset, offset + size}}};
    offset += size;
  }
  std::string text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.resize(round_up(text.size(), 8), ' ');
  const std::uint64_t header_size = text.size();
  file.write({reinterpret_cast<const char*>(&header_size), sizeof header_size});
  file.write(text);

  for (const auto& [name, stored] : order) {
    const Tensor tensor = weights.tensor(name, stored.shape);
    file.write({reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()});
    weights.evict(name, tensor);
  }
}

}  // namespace mpnet
