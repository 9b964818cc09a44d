#include "io/safetensors.h"

#include <fmt/ranges.h>

#include <cstdint>
#include <cstring>

#include "base/names.h"
#include "io/json.h"

namespace mpnet {
namespace {

constexpr std::uint64_t kLongestHeader = 100'000'000;  // The format's own limit.

constexpr Names<DType, 3> kTypes{{{"F32", DType::f32}, {"F16", DType::f16}, {"BF16", DType::bf16}}};

std::vector<std::size_t> whole_numbers(const Json& list) {
  std::vector<std::size_t> numbers;
  for (const Json& item : list.items()) numbers.push_back(item.as<std::size_t>());
  return numbers;
}

}  // namespace

Safetensors::Safetensors(const std::filesystem::path& path)
    : path_(path.string()), file_(std::make_shared<MappedFile>(path)) {
  const std::span<std::byte> bytes = file_->bytes();
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const auto require_size = [&](std::size_t offset, std::size_t count) {
    if (count > bytes.size() - offset) {
      fail<ModelError>("{} is cut off after {} bytes; copy or download it again", path_,
                       bytes.size());
    }
  };
  if (text.starts_with("version https://git-lfs")) {
    fail<ModelError>("{} is only a Git LFS pointer; run 'git lfs pull' in its folder", path_);
  }

  std::uint64_t header_size = 0;
  require_size(0, sizeof header_size);
  std::memcpy(&header_size, bytes.data(), sizeof header_size);
  if (header_size > kLongestHeader) fail<ModelError>("{} is not a safetensors file", path_);
  require_size(sizeof header_size, header_size);
  const Json header =
      Json::parse(text.substr(sizeof header_size, header_size), "the header of " + path_);

  const std::size_t data = sizeof header_size + header_size;
  for (const Json& entry : header.items()) {
    if (entry.key() == "__metadata__") continue;
    const std::vector<std::size_t> range = whole_numbers(entry["data_offsets"]);
    if (range.size() != 2 || range[0] > range[1]) {
      fail<ModelError>("{} has no valid 'data_offsets'", entry.where());
    }
    require_size(data, range[1]);
    entries_[entry.key()] = {entry["dtype"].as<std::string>(), whole_numbers(entry["shape"]),
                             bytes.subspan(data + range[0], range[1] - range[0])};
  }
}

Tensor Safetensors::tensor(const std::string& name, const std::vector<std::size_t>& shape) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail<ModelError>("{} has no tensor '{}'", path_, name);
  const Entry& entry = found->second;
  const std::string what = fmt::format("tensor '{}' in {}", name, path_);
  if (entry.shape != shape) {
    fail<ModelError>("{} has shape {}, but the configuration calls for {}", what, entry.shape,
                     shape);
  }

  const DType type = value_named<ModelError>(kTypes, entry.type, "the type of " + what);
  const std::size_t rows = shape.size() == 2 ? shape.front() : 1;
  const std::size_t columns = shape.back();
  // Dividing, since a product of sizes from a file could overflow.
  const std::size_t size = entry.bytes.size();
  if (rows == 0 || columns == 0 || size / size_of(type) / rows != columns ||
      size != rows * columns * size_of(type)) {
    fail<ModelError>("{} has {} bytes, which do not fit its shape {}", what, size, shape);
  }

  Tensor tensor({file_, entry.bytes.data()}, rows, columns, type);
  if (!tensor.all_finite()) fail<ModelError>("{} holds a NaN or an infinity", what);
  return tensor;
}

}  // namespace mpnet
