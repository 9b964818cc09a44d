#include "jobs/row_groups.h"

#include <algorithm>

namespace mpnet {
namespace {

constexpr double kGroupSeconds = 3;
constexpr double kMostGrowth = 8;
constexpr std::size_t kMostRows = 4096;
constexpr double kMostBytes = 4 << 20;

}  // namespace

void add_row(Fingerprint& hash, const Row& row) {
  const auto add = [&](const std::string& text) { hash.add({text.c_str(), text.size() + 1}); };
  add(row.id + ' ' + std::to_string(row.texts.size()));
  std::ranges::for_each(row.texts, add);
}

void RowGroups::Size::add(const Row& row) {
  constexpr double kForEachText = 10;
  constexpr double kLevel = 2000;
  for (const std::string& text : row.texts) {
    bytes += kForEachText + static_cast<double>(text.size());
    levelled += kForEachText + std::min(kLevel, static_cast<double>(text.size()));
  }
}

RowGroups::RowGroups(const Table& table, bool one_group, std::function<void()> check_interrupt)
    : check_interrupt_(std::move(check_interrupt)),
      reader_(table,
              [this] {
                if (stopping_) throw Error("stopped");
                if (check_interrupt_ && std::this_thread::get_id() == owner_) check_interrupt_();
              }),
      one_group_(one_group) {}

RowGroups::~RowGroups() { stopping_ = true; }

// What a slow pipe has sent is not kept waiting for the rest.
std::vector<Row> RowGroups::read(Size budget) {
  std::vector<Row> rows;
  Size size;
  while (one_group_ || rows.empty() ||
         (rows.size() < kMostRows && size.bytes < budget.bytes && size.levelled < budget.levelled &&
          reader_.ready())) {
    std::optional<Row> row = reader_.next();
    if (!row) break;
    size.add(rows.emplace_back(std::move(*row)));
  }
  return rows;
}

void RowGroups::adapt(std::chrono::duration<double> time) {
  const double factor = std::min(kMostGrowth, kGroupSeconds / time.count());
  budget_ = {std::min(kMostBytes, factor * last_.bytes), factor * last_.levelled};
}

std::vector<Row> RowGroups::next() {
  const auto read_ahead = [&] {
    ahead_ = on_another_thread([this, budget = budget_] { return read(budget); });
  };
  ahead_.valid() ? adapt(Clock::now() - last_given_) : read_ahead();
  while (ahead_.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (check_interrupt_) check_interrupt_();
  }
  // Ctrl-C also ends whatever feeds a pipe, which must not pass for the end of the input.
  if (check_interrupt_) check_interrupt_();
  std::vector<Row> rows = ahead_.get();
  if (!rows.empty()) read_ahead();
  last_ = {};
  for (const Row& row : rows) last_.add(row);
  last_given_ = Clock::now();
  return rows;
}

}  // namespace mpnet
