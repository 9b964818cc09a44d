#include "io/weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "base/names.h"

namespace mpnet {
namespace {

// Copies in small squares, so that a transposition stays in the cache.
template <class Element>
void gather(const std::byte* in, std::size_t row_stride, std::size_t column_stride,
            std::size_t rows, std::size_t columns, std::byte* out) {
  constexpr std::size_t kSide = 16;
  for (std::size_t top = 0; top < rows; top += kSide) {
    for (std::size_t left = 0; left < columns; left += kSide) {
      for (std::size_t r = top; r < std::min(rows, top + kSide); ++r) {
        for (std::size_t c = left; c < std::min(columns, left + kSide); ++c) {
          std::memcpy(out + (r * columns + c) * sizeof(Element),
                      in + (r * row_stride + c * column_stride) * sizeof(Element), sizeof(Element));
        }
      }
    }
  }
}

// It divides, since a product of sizes from a file could overflow.
bool fits(const StoredTensor& stored, std::size_t rows, std::size_t columns, DType type) {
  const std::size_t elements = stored.size / size_of(type);
  if (rows == 0 || columns == 0 || elements / rows < columns) return false;
  if (stored.strides.empty()) return stored.size == rows * columns * size_of(type);
  if (stored.strides.size() != stored.shape.size()) return false;
  std::size_t last = 0;
  for (std::size_t i = 0; i < stored.shape.size(); ++i) {
    if (stored.shape[i] > 1 && stored.strides[i] > elements / (stored.shape[i] - 1)) return false;
    last += (stored.shape[i] - 1) * stored.strides[i];
  }
  return last < elements;
}

}  // namespace

StoredTensor StoredTensor::in_place(std::shared_ptr<MappedFile> file, std::string_view bytes) {
  const std::shared_ptr<std::byte> memory(
      file, file->bytes().data() + (bytes.data() - file->text().data()));
  return {.size = bytes.size(),
          .read = [memory] { return std::shared_ptr(memory); },
          .file = std::move(file)};
}

StoredTensor StoredTensor::in_memory(const Tensor& tensor, Shape shape) {
  return {.origin = "a tensor in memory",
          .type = std::string(name_of(kTensorTypes, tensor.type())),
          .shape = std::move(shape),
          .size = tensor.bytes().size(),
          .read = [tensor] { return tensor.memory(); }};
}

Weights::Weights(std::string source, StoredTensors tensors)
    : source_(std::move(source)), tensors_(std::move(tensors)) {
  for (const auto& entry : tensors_) {
    if (entry.second.file) files_.insert(entry.second.file.get());
  }
}

void Weights::require_unchanged() const {
  for (const MappedFile* file : files_) file->require_unchanged();
}

Tensor Weights::unchecked(const std::string& name, const Shape& shape) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) fail<ModelError>("{} has no tensor '{}'", source_, name);
  const StoredTensor& stored = found->second;
  if (stored.shape != shape) {
    fail<ModelError>("{} has shape {}, but the configuration calls for {}", stored.origin,
                     stored.shape, shape);
  }
  if (shape.empty() || shape.size() > 2)
    fail<ModelError>("{} is neither a vector nor a matrix", stored.origin);
  const DType type =
      value_named<ModelError>(kTensorTypes, stored.type, "the type of " + stored.origin);
  const std::size_t rows = shape.size() == 2 ? shape.front() : 1;
  const std::size_t columns = shape.back();
  if (!fits(stored, rows, columns, type)) {
    fail<ModelError>("{} has {} bytes, which do not fit its shape {}", stored.origin, stored.size,
                     shape);
  }

  if (stored.file) stored.file->require_unchanged();
  std::shared_ptr<std::byte> memory = stored.read();
  const std::size_t row_stride = stored.strides.size() == 2 ? stored.strides.front() : columns;
  const std::size_t column_stride = stored.strides.empty() ? 1 : stored.strides.back();
  if (row_stride == columns && column_stride == 1) return {std::move(memory), rows, columns, type};

  std::shared_ptr<std::byte> copy = allocate_bytes(rows * columns * size_of(type));
  (size_of(type) == 4 ? gather<std::uint32_t> : gather<std::uint16_t>)(memory.get(), row_stride,
                                                                       column_stride, rows, columns,
                                                                       copy.get());
  if (stored.file) stored.file->evict({memory.get(), stored.size});
  return {std::move(copy), rows, columns, type};
}

void Weights::require_finite(const std::string& name, const Tensor& tensor) const {
  if (!tensor.all_finite())
    fail<ModelError>("{} holds a NaN or an infinity", tensors_.at(name).origin);
}

Tensor Weights::tensor(const std::string& name, const Shape& shape) const {
  Tensor tensor = unchecked(name, shape);
  require_finite(name, tensor);
  return tensor;
}

Tensor Weights::table(const std::string& name, const Shape& shape) const {
  constexpr std::size_t kRowsAtOnce = 4096;
  Tensor table = unchecked(name, shape);
  for (std::size_t first = 0; first < table.rows(); first += kRowsAtOnce) {
    const Tensor part = table.slice(first, std::min(kRowsAtOnce, table.rows() - first));
    require_finite(name, part);
    evict(name, part);
  }
  return table;
}

void Weights::evict(const std::string& name, const Tensor& tensor) const {
  if (const auto& file = tensors_.at(name).file) file->evict(tensor.bytes());
}

std::shared_ptr<MappedFile> map_weights(const std::filesystem::path& path) {
  auto file = std::make_shared<MappedFile>(path);
  if (file->text().starts_with("version https://git-lfs")) {
    fail<ModelError>("{} is only a Git LFS pointer; run 'git lfs pull' in its folder",
                     path.string());
  }
  return file;
}

void fail_as_cut_off(std::string_view source, std::size_t size) {
  fail<ModelError>("{} is cut off after {} bytes; copy or download it again", source, size);
}

}  // namespace mpnet
