#include "ops/host_ops.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "ops/pooled.h"

namespace mpnet {
namespace {

// For each column, the first row with its greatest value, or else one with a NaN.
std::vector<std::size_t> greatest_rows(const Tensor& x, const Pooled& pooled) {
  std::vector<std::size_t> rows(x.columns(), pooled.begin);
  for (std::size_t row = pooled.begin + 1; row < pooled.end; ++row) {
    for (std::size_t c = 0; c < x.columns(); ++c) {
      if (x.row(row)[c] > x.row(rows[c])[c] || std::isnan(x.row(row)[c])) rows[c] = row;
    }
  }
  return rows;
}

void pool_rows(const Tensor& x, const Pooled& pooled, float* out) {
  if (pooled.mode == Pooling::max) {
    const std::vector<std::size_t> rows = greatest_rows(x, pooled);
    for (std::size_t c = 0; c < x.columns(); ++c) out[c] = x.row(rows[c])[c];
    return;
  }
  std::vector<double> sums(x.columns());
  for (std::size_t row = pooled.begin; row < pooled.end; ++row) {
    const double weight = pooled.weight(row);
    for (std::size_t c = 0; c < x.columns(); ++c) sums[c] += weight * x.row(row)[c];
  }
  for (std::size_t c = 0; c < x.columns(); ++c) out[c] = static_cast<float>(sums[c] * pooled.scale);
}

void unpool_rows(const Tensor& x, const Pooled& pooled, const float* gradient, const Tensor& out) {
  if (pooled.mode == Pooling::max) {
    const std::vector<std::size_t> rows = greatest_rows(x, pooled);
    for (std::size_t c = 0; c < x.columns(); ++c) out.row(rows[c])[c] += gradient[c];
    return;
  }
  for (std::size_t row = pooled.begin; row < pooled.end; ++row) {
    const auto weight = static_cast<float>(pooled.weight(row) * pooled.scale);
    for (std::size_t c = 0; c < x.columns(); ++c) out.row(row)[c] += weight * gradient[c];
  }
}

double dot(const Tensor& a, const Tensor& b, std::size_t row) {
  return std::inner_product(a.row(row), a.row(row + 1), b.row(row), 0.0, std::plus{},
                            std::multiplies<double>{});
}

double inverse_length(const Tensor& x, std::size_t row) {
  return 1 / std::max(std::sqrt(dot(x, x, row)), kShortestLength);
}

}  // namespace

void HostOps::download(const Tensor& x, std::span<float> host) const {
  std::copy_n(x.row(0), x.size(), host.data());
}

void look_up(const EmbeddingTables& tables, std::int32_t id, std::int32_t position_id, float* word,
             float* position) {
  const std::size_t width = tables.words.columns();
  const auto copy = [&](const Tensor& table, std::int32_t row, float* out) {
    row == tables.zero_row ? void(std::fill_n(out, width, 0.F)) : table.copy_row(row, out);
  };
  copy(tables.positions, position_id, position);
  if (!tables.types.empty()) {
    tables.types.copy_row(0, word);
    std::transform(word, word + width, position, position, std::plus{});
  }
  copy(tables.words, id, word);
}

Tensor HostOps::gather_rows(const Tensor& x, std::span<const std::size_t> rows) const {
  Tensor out = Tensor::temporary(rows.size(), x.columns());
  for (std::size_t r = 0; r < rows.size(); ++r) x.copy_row(rows[r], out.row(r));
  return out;
}

Tensor HostOps::pool(const Tensor& x, const Sequences& sequences, std::span<const Pooling> modes,
                     std::size_t skip) const {
  Tensor out = Tensor::temporary(sequences.count(), modes.size() * x.columns());
  for (std::size_t s = 0; s < sequences.count(); ++s) {
    for (std::size_t m = 0; m < modes.size(); ++m)
      pool_rows(x, {sequences, s, modes[m], skip}, out.row(s) + m * x.columns());
  }
  return out;
}

Tensor pool_backward(const Tensor& x, const Sequences& sequences, std::span<const Pooling> modes,
                     std::size_t skip, const Tensor& gradient) {
  Tensor out = Tensor::cleared(x.rows(), x.columns());
  for (std::size_t s = 0; s < sequences.count(); ++s) {
    for (std::size_t m = 0; m < modes.size(); ++m)
      unpool_rows(x, {sequences, s, modes[m], skip}, gradient.row(s) + m * x.columns(), out);
  }
  return out;
}

Tensor HostOps::normalize(const Tensor& x) const { return normalized(x); }

Tensor normalized(const Tensor& x) {
  Tensor out = Tensor::temporary(x.rows(), x.columns());
  for (std::size_t r = 0; r < x.rows(); ++r) {
    const double scale = inverse_length(x, r);
    std::transform(x.row(r), x.row(r + 1), out.row(r),
                   [&](double v) { return static_cast<float>(v * scale); });
  }
  return out;
}

Tensor normalize_backward(const Tensor& x, const Tensor& gradient) {
  Tensor out = Tensor::temporary(x.rows(), x.columns());
  for (std::size_t r = 0; r < x.rows(); ++r) {
    const double scale = inverse_length(x, r);
    const double along = dot(x, gradient, r) * scale * scale;
    std::transform(x.row(r), x.row(r + 1), gradient.row(r), out.row(r),
                   [&](double v, double g) { return static_cast<float>((g - along * v) * scale); });
  }
  return out;
}

Tensor HostOps::add(const Tensor& a, const Tensor& b) const {
  Tensor out = Tensor::temporary(a.rows(), a.columns());
  std::transform(a.row(0), a.row(a.rows()), b.row(0), out.row(0), std::plus{});
  return out;
}

}  // namespace mpnet
