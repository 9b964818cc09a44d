#pragma once

// Whole checkpoints, whatever their head. `model` is a folder or a hub id.

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "mpnet/config.h"
#include "mpnet/examples.h"
#include "mpnet/settings.h"

namespace mpnet {

/// Fetches every file that we read, moving a branch to its newest commit, and gives their folder.
std::filesystem::path download(std::string_view model = kDefaultModel,
                               const Settings& settings = {});

/// Writes the model with safetensors weights, bit for bit, under transformers' names, with its
/// tokenizer and modules. `folder` must be absent or empty, and is filled only when all is written.
void convert(std::string_view model, const std::filesystem::path& folder,
             const Settings& settings = {});

/// What the model is for, by its tensors and its other files. It is `embed` where there is no task
/// head, and for a masked LM that its folder or the settings give a pooling. Never `regress`.
Task usual_task(std::string_view model = kDefaultModel, const Settings& settings = {});

struct Inspection {
  struct TensorInfo {
    std::string name;
    std::string type;
    std::vector<std::size_t> shape;
  };

  MPNetConfig config;
  std::string model_class;  ///< The class whose tensors are there, whatever `architectures` says.
  std::filesystem::path weights;
  std::vector<TensorInfo> tensors;  ///< Those of that class, as they would be saved.
  std::size_t parameters = 0;

  ComputeType compute_type = ComputeType::automatic;
  std::vector<std::string> layer_arithmetic;  ///< For its head, or for embeddings if it has none.
  std::string instruction_set;
  std::size_t threads = 0;
};

Inspection inspect(std::string_view model = kDefaultModel, const Settings& settings = {});

/// Writes a self-contained HTML page with each layer's and head's attention over `text`, and the
/// relative bias. Throws InputError if the text is longer than the model takes.
void write_attention_page(std::string_view model, std::string_view text,
                          const std::filesystem::path& path, const Settings& settings = {});

}  // namespace mpnet
