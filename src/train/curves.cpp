#include "train/curves.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/integers.h"

namespace mpnet {
namespace {

// A panel, and the plot within it.
constexpr double kWidth = 440;
constexpr double kHeight = 300;
constexpr double kLeft = 64;
constexpr double kRight = 416;
constexpr double kTop = 40;
constexpr double kBottom = 252;

constexpr std::size_t kMostPoints = 200;
constexpr std::size_t kMostDots = 30;

// The means of runs of neighbours, which also smooths a noisy loss.
std::vector<Curve::Point> thinned(const std::vector<Curve::Point>& points) {
  const std::size_t run = divide_up(points.size(), kMostPoints);
  std::vector<Curve::Point> means(divide_up(points.size(), run));
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto count = static_cast<double>(std::min(run, points.size() - i / run * run));
    means[i / run].step += points[i].step / count;
    means[i / run].value += points[i].value / count;
  }
  return means;
}

// 1, 2 or 5 times a power of ten, for some five ticks.
double tick_for(double range) {
  const double power = std::pow(10, std::floor(std::log10(range / 5)));
  const double ratio = range / 5 / power;
  return power * (ratio > 5 ? 10 : ratio > 2 ? 5 : ratio > 1 ? 2 : 1);
}

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                     text);
}

std::string draw_panel(const Curve& curve, double steps) {
  const std::vector<Curve::Point> points = thinned(curve.points);
  const auto [least, greatest] = std::ranges::minmax(points, {}, &Curve::Point::value);
  const double tick =
      tick_for(std::max({greatest.value - least.value, std::abs(greatest.value) / 100, 1e-9}));
  const double low = std::floor(least.value / tick);
  const int ticks = std::max(1, static_cast<int>(std::ceil(greatest.value / tick) - low));
  const auto x = [&](double step) { return std::lerp(kLeft, kRight, step / steps); };
  const auto y = [&](double value) {
    return std::lerp(kBottom, kTop, (value / tick - low) / ticks);
  };

  std::string svg = label(kLeft, kTop - 16, "start", curve.title);
  for (int i = 0; i <= ticks; ++i) {
    const double value = (low + i) * tick;
    svg += fmt::format("<path d='M{} {:.1f}H{}' stroke='#ddd'/>\n", kLeft, y(value), kRight);
    svg += label(kLeft - 8, y(value) + 4, "end", fmt::format("{:.4g}", value));
  }
  const double step_tick = std::max(1.0, tick_for(steps));
  for (int i = 0; i * step_tick <= steps; ++i)
    svg += label(x(i * step_tick), kBottom + 18, "middle", fmt::to_string(i * step_tick));
  svg += label((kLeft + kRight) / 2, kBottom + 38, "middle", "step");

  std::string line;
  for (const auto [step, value] : points) {
    line += fmt::format("{:.1f},{:.1f} ", x(step), y(value));
    if (points.size() > kMostDots) continue;
    svg +=
        fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3' fill='#1f6fb2'/>\n", x(step), y(value));
  }
  return svg +
         fmt::format("<polyline points='{}' fill='none' stroke='#1f6fb2' stroke-width='1.5'/>\n",
                     line);
}

}  // namespace

std::string draw_curves(std::span<const Curve> curves, std::size_t steps) {
  std::string panels;
  double width = 0;
  for (const Curve& curve : curves) {
    if (curve.points.empty()) continue;
    panels += fmt::format("<g transform='translate({})'>\n{}</g>\n", width,
                          draw_panel(curve, static_cast<double>(steps)));
    width += kWidth;
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12' fill='#222'>\n"
      "<rect width='{0}' height='{1}' fill='white'/>\n{2}</svg>\n",
      width, kHeight, panels);
}

}  // namespace mpnet
