#include "tasks/windows.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "text/encoding.h"

namespace mpnet {

std::size_t stride_for(std::optional<std::size_t> stride, std::size_t capacity) {
  constexpr std::size_t kUsual = 128;
  if (capacity == 0) fail<InputError>("the maximum length leaves no room for its tokens");
  return stride.value_or(std::min(kUsual, capacity / 2));
}

void add_sliding_windows(const Tokenizer& tokenizer, std::size_t max_length, const Pieces& pieces,
                         std::span<const std::size_t> wanted, std::optional<std::size_t> stride,
                         Plan& plan) {
  const SpecialIds& special = tokenizer.spec().ids;
  const std::size_t capacity = max_length - special_token_count(false);
  const std::vector<Offsets> windows =
      windows_over(pieces.size(), capacity, stride_for(stride, capacity));
  auto next = wanted.begin();
  for (std::size_t w = 0; w < windows.size(); ++w) {
    const auto [begin, end] = windows[w];
    const std::size_t handover = w + 1 == windows.size() ? end : (windows[w + 1].begin + end) / 2;
    Plan::Window window{.ids = {special.bos}, .rows = {}};
    for (; next != wanted.end() && *next < handover; ++next)
      window.rows.push_back(1 + *next - begin);
    if (window.rows.empty()) continue;
    window.ids.insert(window.ids.end(), pieces.ids.data() + begin, pieces.ids.data() + end);
    window.ids.push_back(special.eos);
    plan.windows.push_back(std::move(window));
  }
}

std::vector<Offsets> add_question_windows(const Tokenizer& tokenizer, std::size_t max_length,
                                          std::string_view question, const Pieces& context,
                                          std::optional<std::size_t> stride, Plan& plan) {
  const SpecialIds& special = tokenizer.spec().ids;
  const std::size_t room = max_length - std::min(max_length, special_token_count(true));
  Pieces asked = tokenizer.split(question, OffsetUnit::none, false, room / 2);
  plan.truncated = asked.size() > room / 2;
  asked.shorten(std::min(asked.size(), room / 2));
  const std::size_t capacity = room - asked.size();
  std::vector<Offsets> parts = windows_over(context.size(), capacity, stride_for(stride, capacity));
  for (const Offsets part : parts) {
    Plan::Window& window = plan.windows.emplace_back(
        Plan::Window{{special.bos}, std::vector<std::size_t>(1 + part.size())});
    window.ids.insert(window.ids.end(), asked.ids.begin(), asked.ids.end());
    window.ids.insert(window.ids.end(), 2, special.eos);
    std::iota(window.rows.begin() + 1, window.rows.end(), window.ids.size());
    window.ids.insert(window.ids.end(), context.ids.data() + part.begin,
                      context.ids.data() + part.end);
    window.ids.push_back(special.eos);
  }
  return parts;
}

}  // namespace mpnet
