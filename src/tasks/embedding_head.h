#pragma once

#include <functional>
#include <vector>

#include "model/parameters.h"
#include "tasks/embedding_recipe.h"

namespace mpnet {

/// From the encoder's token vectors to a vector for each text: pooling and the modules after it.
class EmbeddingHead {
 public:
  /// `ops` must outlive it. `adopt` gets the Dense modules' tensors under `parameter_name`.
  EmbeddingHead(const EmbeddingRecipe& recipe, std::size_t encoder_width, const Ops& ops,
                Parameters::Adopt adopt = {});

  static std::string parameter_name(std::size_t module, const std::string& tensor);

  /// What one call does after the modules.
  struct Ending {
    bool last_module;  ///< False leaves out a last Normalize.
    std::size_t dimension;
    bool normalize;
    bool unit_length;  ///< By that, or by the last module.
  };

  std::size_t dimension() const { return dimension_; }
  Ending ending(std::optional<std::size_t> truncate_dim, std::optional<bool> normalize) const;

  /// sequences × dimension. Pooling leaves out the first `skip` tokens of each.
  Tensor forward(const Tensor& tokens, const Sequences& sequences, std::size_t skip) const;

  /// The same with a call's ending, in main memory.
  Tensor forward(const Tensor& tokens, const Sequences& sequences, std::size_t skip,
                 Ending ending) const;

 private:
  using Step = std::function<Tensor(const Tensor&)>;

  Tensor pool_and(std::span<const Step> steps, const Tensor& tokens, const Sequences& sequences,
                  std::size_t skip) const;
  void add_step(const DenseModule& dense);
  void add_step(const NormalizeModule& normalize);
  Tensor first_columns_on_host(const Tensor& x, std::size_t count) const;

  const Ops& ops_;
  Parameters::Adopt adopt_;
  std::vector<Pooling> pooling_;
  std::vector<Step> steps_;
  std::size_t dimension_;
  bool ends_normalized_;
};

}  // namespace mpnet
