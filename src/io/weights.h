#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/names.h"
#include "base/tensor.h"
#include "io/file.h"

namespace mpnet {

using Shape = std::vector<std::size_t>;

inline constexpr Names<DType, 3> kTensorTypes{
    {{"F32", DType::f32}, {"F16", DType::f16}, {"BF16", DType::bf16}}};

/// A tensor as its file describes it. Nothing in the description has been checked.
struct StoredTensor {
  /// Bytes that lie in a file as they are.
  static StoredTensor in_place(std::shared_ptr<MappedFile> file, std::string_view bytes);
  static StoredTensor in_memory(const Tensor& tensor, Shape shape);

  std::string origin{};  ///< "tensor 'name' in file", for messages.
  std::string type{};    ///< By safetensors' names, such as F32.
  Shape shape{};
  Shape strides{};       ///< In elements. Empty means row-major, filling `size` exactly.
  std::size_t size = 0;  ///< The bytes that `read` gives.
  std::function<std::shared_ptr<std::byte>()> read{};
  std::shared_ptr<MappedFile> file{};  ///< Set if `read` gives a part of it.
};

using StoredTensors = std::map<std::string, StoredTensor>;

/// A checkpoint's tensors by name, whatever format they came in. Threads may share it.
class Weights {
 public:
  /// `source` names the checkpoint in messages.
  Weights(std::string source, StoredTensors tensors);

  const std::string& source() const { return source_; }
  const StoredTensors& stored() const { return tensors_; }
  bool contains(const std::string& name) const { return tensors_.contains(name); }

  /// A row-major vector or matrix in the stored type. Throws ModelError unless it is there, has
  /// this shape and is finite throughout. Where it can, the tensor stays in its file and keeps it
  /// mapped.
  Tensor tensor(const std::string& name, const Shape& shape) const;

  /// The same for a tensor of which only a few rows will be read: it is not left in memory.
  Tensor table(const std::string& name, const Shape& shape) const;

  /// For a tensor of this name that will not be read whole again.
  void evict(const std::string& name, const Tensor& tensor) const;

  /// Call it before using tensors that stayed in their files.
  void require_unchanged() const;

 private:
  Tensor unchecked(const std::string& name, const Shape& shape) const;
  void require_finite(const std::string& name, const Tensor& tensor) const;

  std::string source_;
  StoredTensors tensors_;
  std::set<const MappedFile*> files_;
};

/// Maps a file of weights. Throws ModelError if it is only Git LFS's pointer to one.
std::shared_ptr<MappedFile> map_weights(const std::filesystem::path& path);

[[noreturn]] void fail_as_cut_off(std::string_view source, std::size_t size);

}  // namespace mpnet
