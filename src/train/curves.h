#pragma once

#include <span>
#include <string>
#include <vector>

namespace mpnet {

struct Curve {
  struct Point {
    double step;
    double value;
  };

  std::string title;
  std::vector<Point> points{};
};

/// An SVG picture of the curves that have points, side by side, each from step 0 to `steps`.
std::string draw_curves(std::span<const Curve> curves, std::size_t steps);

}  // namespace mpnet
