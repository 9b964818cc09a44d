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

 protected:
  static void look_up(const Tensor& table, std::int32_t row, const EmbeddingTables& tables,
                      float* out);
};

}  // namespace mpnet
