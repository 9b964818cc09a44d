#pragma once

#include "ops/ops.h"

namespace mpnet {

/// The base of back ends that compute in main memory. It supplies the operations that run once a
/// text rather than once a layer, for which plain loops are fast enough.
class HostOps : public Ops {
 public:
  Tensor upload(const Tensor& host) const override { return host; }
  void download(const Tensor& x, std::span<float> host) const override;

  Tensor gather_rows(const Tensor& x, std::span<const std::size_t> rows) const override;
  Tensor pool(const Tensor& x, const Sequences& sequences, std::span<const Pooling> modes,
              std::size_t skip) const override;
  Tensor normalize(const Tensor& x) const override;
  Tensor add(const Tensor& a, const Tensor& b) const override;
};

/// `Ops::normalize` for a tensor in main memory.
Tensor normalized(const Tensor& x);

/// The two rows whose sum `embed_norm` normalises for one token.
void look_up(const EmbeddingTables& tables, std::int32_t id, std::int32_t position_id, float* word,
             float* position);

/// The gradients of `pool`'s and of `normalize`'s input, from those of their output.
Tensor pool_backward(const Tensor& x, const Sequences& sequences, std::span<const Pooling> modes,
                     std::size_t skip, const Tensor& gradient);
Tensor normalize_backward(const Tensor& x, const Tensor& gradient);

}  // namespace mpnet
