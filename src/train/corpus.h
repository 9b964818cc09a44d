#pragma once

#include "io/file.h"
#include "io/fingerprint.h"
#include "tasks/examples.h"
#include "train/samples.h"

namespace mpnet {

/// Records on the disk, so that a corpus takes no memory and can still be read in any order.
class Spool {
 public:
  /// Its files are on the disk of the run's folder, and vanish with it.
  explicit Spool(const std::filesystem::path& folder)
      : bytes_(File::unnamed_near(folder)), ends_(File::unnamed_near(folder)) {
    ends_.write(raw_bytes(std::span(&end_, 1)));
  }

  void append(std::string_view record);
  /// Between the last `append` and the first `at`.
  void flush();

  std::size_t size() const { return count_; }
  std::string hash() const { return hash_.hexadecimal(); }

  /// As a string or a vector.
  template <class Record>
  Record at(std::size_t index) const {
    std::uint64_t ends[2];
    ends_.read_at(index * sizeof ends[0], std::as_writable_bytes(std::span(ends)));
    Record record((ends[1] - ends[0]) / sizeof(typename Record::value_type), 0);
    bytes_.read_at(ends[0], std::as_writable_bytes(std::span(record)));
    return record;
  }

 private:
  File bytes_;
  File ends_;
  std::uint64_t end_ = 0;
  std::size_t count_ = 0;
  Fingerprint hash_;
};

/// Visits the training examples once, from the file or from memory. Errors name the example.
void for_each_training_example(Task task, const TrainingData& data, ThreadPool& pool,
                               FunctionRef<void(const Example&)> visit);

}  // namespace mpnet
