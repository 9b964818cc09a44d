#include "ops/host_ops.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace mpnet {
namespace {

// Tokens [skip, length) of the sequence whose first row is `rows`.
struct Tokens {
  const float* rows;
  std::size_t width;
  std::size_t skip;
  std::size_t length;

  const float* operator[](std::size_t token) const { return rows + token * width; }
};

void pool_max(const Tokens& tokens, float* out) {
  std::copy_n(tokens[tokens.skip], tokens.width, out);
  for (std::size_t t = tokens.skip + 1; t < tokens.length; ++t) {
    for (std::size_t c = 0; c < tokens.width; ++c) {
      const float value = tokens[t][c];
      out[c] = value > out[c] || std::isnan(value) ? value : out[c];
    }
  }
}

void pool_sum(const Tokens& tokens, Pooling mode, float* out) {
  std::vector<double> sums(tokens.width);
  double total = 0;
  for (std::size_t t = tokens.skip; t < tokens.length; ++t) {
    const double weight = mode == Pooling::weightedmean ? static_cast<double>(t + 1) : 1;
    for (std::size_t c = 0; c < tokens.width; ++c) sums[c] += weight * tokens[t][c];
    total += weight;
  }
  const double scale = 1 / (mode == Pooling::mean_sqrt_len_tokens ? std::sqrt(total) : total);
  for (std::size_t c = 0; c < tokens.width; ++c) out[c] = static_cast<float>(sums[c] * scale);
}

void pool_tokens(const Tokens& tokens, Pooling mode, float* out) {
  switch (mode) {
    case Pooling::cls:
      std::copy_n(tokens[tokens.skip], tokens.width, out);
      break;
    case Pooling::lasttoken:
      std::copy_n(tokens[tokens.length - 1], tokens.width, out);
      break;
    case Pooling::max:
      pool_max(tokens, out);
      break;
    case Pooling::mean:
    case Pooling::mean_sqrt_len_tokens:
    case Pooling::weightedmean:
      pool_sum(tokens, mode, out);
      break;
  }
}

}  // namespace

void HostOps::download(const Tensor& x, std::span<float> host) const {
  std::copy_n(x.row(0), x.size(), host.data());
}

void HostOps::look_up(const Tensor& table, std::int32_t row, const EmbeddingTables& tables,
                      float* out) {
  if (row == tables.zero_row) return void(std::fill_n(out, table.columns(), 0.F));
  table.copy_row(row, out);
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
    const std::size_t length = sequences.length(s);
    const Tokens tokens{x.row(sequences.first_row(s)), x.columns(), std::min(skip, length - 1),
                        length};
    for (std::size_t m = 0; m < modes.size(); ++m) {
      pool_tokens(tokens, modes[m], out.row(s) + m * x.columns());
    }
  }
  return out;
}

Tensor HostOps::normalize(const Tensor& x) const {
  constexpr double kShortest = 1e-12;  // As in torch.nn.functional.normalize.
  Tensor out = Tensor::temporary(x.rows(), x.columns());
  for (std::size_t r = 0; r < x.rows(); ++r) {
    const double squares = std::accumulate(x.row(r), x.row(r + 1), 0.0,
                                           [](double sum, double v) { return sum + v * v; });
    const double scale = 1 / std::max(std::sqrt(squares), kShortest);
    std::transform(x.row(r), x.row(r + 1), out.row(r),
                   [&](double v) { return static_cast<float>(v * scale); });
  }
  return out;
}

Tensor HostOps::add(const Tensor& a, const Tensor& b) const {
  Tensor out = Tensor::temporary(a.rows(), a.columns());
  std::transform(a.row(0), a.row(a.rows()), b.row(0), out.row(0), std::plus{});
  return out;
}

}  // namespace mpnet
