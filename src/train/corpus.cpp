#include "train/corpus.h"

namespace mpnet {

void Spool::append(std::string_view record) {
  end_ += record.size();
  const std::string_view end = raw_bytes(std::span(&end_, 1));
  bytes_.write(record);
  ends_.write(end);
  hash_.add(record);
  hash_.add(end);
  ++count_;
}

void Spool::flush() {
  bytes_.flush();
  ends_.flush();
}

void for_each_training_example(Task task, const TrainingData& data, ThreadPool& pool,
                               FunctionRef<void(const Example&)> visit) {
  const auto use = [&](const Example& example) {
    pool.check_interrupt();
    visit(example);
  };
  if (!data.train_file.empty()) return for_each_example(task, data.train_file, data.reading, use);
  for (std::size_t i = 0; i < data.train.size(); ++i)
    naming_example(data.train, i, [&] { use(data.train[i]); });
}

}  // namespace mpnet
