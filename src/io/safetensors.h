#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "io/file.h"

namespace mpnet {

/// The tensors of a safetensors file, read in place.
class Safetensors {
 public:
  /// Checks the header against the file's size, and throws ModelError if they disagree.
  explicit Safetensors(const std::filesystem::path& path);

  bool contains(const std::string& name) const { return entries_.contains(name); }

  /// A vector or a matrix of floats. Throws ModelError unless it is there, has this shape and is
  /// finite throughout. The tensor keeps the file mapped.
  Tensor tensor(const std::string& name, const std::vector<std::size_t>& shape) const;

  /// For a tensor of this file that will not be read whole again.
  void evict(const Tensor& tensor) const { file_->evict(tensor.bytes()); }

 private:
  struct Entry {
    std::string type;
    std::vector<std::size_t> shape;
    std::span<std::byte> bytes;
  };

  std::string path_;
  std::shared_ptr<MappedFile> file_;
  std::map<std::string, Entry> entries_;
};

}  // namespace mpnet
