#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpnet {

inline constexpr std::string_view kDefaultModel = "sentence-transformers/all-mpnet-base-v2";

/// The arithmetic of the matrix products. Results are always float32.
enum class ComputeType {
  automatic,  ///< The fastest that keeps the reference's results, which depends on the task.
  float32,
  int16,
  int8,  ///< Faster still, and close to the reference rather than equal to it.
};

/// How a text's token vectors become one vector, under sentence-transformers' names.
enum class Pooling { cls, max, mean, mean_sqrt_len_tokens, weightedmean, lasttoken };

/// These read the names that the command line uses, and throw InputError for any other.
ComputeType parse_compute_type(std::string_view name);
Pooling parse_pooling(std::string_view name);

std::string_view to_string(ComputeType type);

struct DownloadProgress {
  std::string_view file;
  std::uint64_t received = 0;  ///< Bytes, counting those that an earlier attempt left.
  std::uint64_t total = 0;
  std::string_view delay{};  ///< If set, why nothing will arrive for a while. The sizes are then 0.
};

/// What is left unset comes from the checkpoint or the environment.
struct Settings {
  std::string revision = "main";  ///< A branch, a tag or a commit on the hub.
  std::filesystem::path cache_dir{};
  bool offline = false;
  std::optional<std::string> token{};  ///< For private models on the hub.

  ComputeType compute_type = ComputeType::automatic;
  std::string device = "cpu";
  std::optional<std::size_t> threads{};

  std::optional<std::size_t> max_length{};  ///< Tokens a text, special tokens included.
  std::vector<Pooling> pooling{};           ///< Several modes are concatenated.
  std::optional<bool> normalize{};
  std::optional<std::string> prompt{};      ///< Put before every text, in place of the model's.
  std::optional<std::size_t> batch_size{};  ///< Tokens that go through the encoder together.

  std::function<void(const DownloadProgress&)> on_download{};
};

}  // namespace mpnet
