#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace mpnet::server {

/// Series in Prometheus' text format, each made on first use. prometheus-cpp would do this, but it
/// comes only as a shared C++ library, which a manylinux wheel cannot carry.
class Metrics {
 public:
  /// `labels` is empty, or such as `{err="overloaded"}`.
  void count(const std::string& name, const std::string& labels = "", std::size_t more = 1);
  void add_to_gauge(const std::string& name, std::ptrdiff_t change);
  /// Into a histogram with TEI's buckets: for seconds if the name ends in "duration".
  void observe(const std::string& name, double value);

  std::string text() const;

 private:
  struct Histogram {
    std::vector<double> bounds;
    std::vector<std::size_t> counts;
    double sum = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string, std::map<std::string, std::size_t>> counters_;
  std::map<std::string, std::ptrdiff_t> gauges_;
  std::map<std::string, Histogram> histograms_;
};

}  // namespace mpnet::server
