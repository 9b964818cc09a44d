#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace mpnet {

/// A scikit-learn LogisticRegression, or a multi-label wrapper around several, that joblib saved.
struct LogisticHead {
  enum class Kind {
    softmax,
    one_against_the_rest,  ///< Sigmoids, divided by their sum.
    multi_label,           ///< Sigmoids.
  };

  /// Throws ModelError for any other estimator.
  static LogisticHead read(const std::filesystem::path& path);

  Kind kind = Kind::softmax;
  std::vector<std::string> classes;  ///< Names, or whole numbers written out.
  bool classes_are_numbers = true;
  std::vector<std::vector<double>> weights;  ///< A row for each class. An empty one is zeros.
  std::vector<double> intercepts;
};

}  // namespace mpnet
