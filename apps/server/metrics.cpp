#include "metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace mpnet::server {
namespace {

std::vector<double> geometric(double first, double ratio, std::size_t count) {
  std::vector<double> bounds{first};
  while (bounds.size() < count) bounds.push_back(bounds.back() * ratio);
  bounds.push_back(HUGE_VAL);
  return bounds;
}

}  // namespace

void Metrics::count(const std::string& name, const std::string& labels, std::size_t more) {
  const std::lock_guard lock(mutex_);
  counters_[name][labels] += more;
}

void Metrics::add_to_gauge(const std::string& name, std::ptrdiff_t change) {
  const std::lock_guard lock(mutex_);
  gauges_[name] += change;
}

void Metrics::observe(const std::string& name, double value) {
  const std::lock_guard lock(mutex_);
  auto& [bounds, counts, sum] = histograms_[name];
  if (bounds.empty()) {
    bounds = name.ends_with("duration") ? geometric(1.5e-5, 1.5, 42) : geometric(1, 2, 21);
    counts.resize(bounds.size());
  }
  ++counts[std::ranges::lower_bound(bounds, value) - bounds.begin()];
  sum += value;
}

std::string Metrics::text() const {
  const std::lock_guard lock(mutex_);
  std::string text;
  for (const auto& [name, series] : counters_) {
    text += fmt::format("# TYPE {} counter\n", name);
    for (const auto& [labels, value] : series)
      text += fmt::format("{}{} {}\n", name, labels, value);
  }
  for (const auto& [name, value] : gauges_)
    text += fmt::format("# TYPE {0} gauge\n{0} {1}\n", name, value);
  for (const auto& [name, histogram] : histograms_) {
    text += fmt::format("# TYPE {} histogram\n", name);
    std::size_t total = 0;
    for (std::size_t i = 0; const double bound : histogram.bounds) {
      total += histogram.counts[i++];
      text += fmt::format("{}_bucket{{le=\"{}\"}} {}\n", name,
                          std::isinf(bound) ? "+Inf" : fmt::to_string(bound), total);
    }
    text += fmt::format("{0}_sum {1}\n{0}_count {2}\n", name, histogram.sum, total);
  }
  return text;
}

}  // namespace mpnet::server
