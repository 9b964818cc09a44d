#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpnet {

namespace hub {
class Transport;
}

inline constexpr std::string_view kDefaultModel = "sentence-transformers/all-mpnet-base-v2";

/// The arithmetic of the matrix products. Results are always float32.
enum class ComputeType {
  automatic,  ///< The fastest that keeps the reference's results, which depends on the task.
  float32,
  int16,
  int8,     ///< Faster still, and close to the reference rather than equal to it.
  float16,  ///< These two are for a GPU, as the two before are for the CPU.
  bfloat16,
};

/// How a text's token vectors become one vector, under sentence-transformers' names.
enum class Pooling { cls, max, mean, mean_sqrt_len_tokens, weightedmean, lasttoken };

/// What becomes of a text that is longer than the length limit.
enum class Overflow {
  truncate,  ///< It is cut, as the reference libraries cut it.
  error,
  mean,  ///< Its vector is the mean of its chunks', each weighted by its tokens.
};

/// These read the names that the command line uses, and throw InputError for any other.
ComputeType parse_compute_type(std::string_view name);
Pooling parse_pooling(std::string_view name);
Overflow parse_overflow(std::string_view name);

std::string_view to_string(ComputeType type);
std::string_view to_string(Pooling pooling);
std::string_view to_string(Overflow overflow);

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
  std::string device = "cpu";  ///< Or "cuda", or "cuda:N".
  std::optional<std::size_t> threads{};

  std::optional<std::size_t> max_length{};  ///< Tokens a text, special tokens included.
  Overflow overflow = Overflow::truncate;
  std::optional<std::size_t>
      stride{};                    ///< Tokens that a text's chunks share: 128, or half a short one.
  std::vector<Pooling> pooling{};  ///< Several modes are concatenated.
  std::optional<bool> normalize{};
  std::optional<std::string> prompt{};      ///< Put before every text, in place of the model's.
  std::optional<std::size_t> batch_size{};  ///< Tokens that go through the encoder together.

  std::function<void(const DownloadProgress&)> on_download{};
  /// Called every few milliseconds of loading or computing, on any of the threads, so it must be
  /// cheap. An exception from it ends the work and reaches the caller.
  std::function<void()> check_interrupt{};
  std::shared_ptr<hub::Transport> transport{};  ///< In place of libcurl.
};

}  // namespace mpnet
