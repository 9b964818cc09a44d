#include "model/config.h"

#include "base/names.h"
#include "io/json.h"
#include "model/relative_bias.h"

namespace mpnet {
namespace {

// The integer products cannot overflow up to this depth.
constexpr std::size_t kLargestSize = 400'000;

constexpr Names<Activation, 6> kActivations{{{"gelu", Activation::gelu},
                                             {"gelu_new", Activation::gelu_tanh},
                                             {"gelu_pytorch_tanh", Activation::gelu_tanh},
                                             {"relu", Activation::relu},
                                             {"silu", Activation::silu},
                                             {"swish", Activation::silu}}};

void read_size(const Json& field, std::size_t& size, std::size_t least = 1,
               std::size_t most = kLargestSize) {
  size = field.value_or(size);
  if (size < least || size > most) field.reject(fmt::format("from {} to {}", least, most));
}

}  // namespace

EncoderConfig EncoderConfig::read(const std::filesystem::path& path) {
  const Json file = Json::read(path);
  if (file["model_type"].value_or<std::string>("") != "mpnet") {
    file["model_type"].reject("\"mpnet\", the only family that this version runs");
  }
  if (const Json buckets = file["relative_attention_num_buckets"];
      buckets.value_or(kBuckets) != kBuckets) {
    buckets.reject("32, since transformers buckets by 32 whatever the table's size");
  }

  EncoderConfig config;
  read_size(file["vocab_size"], config.vocabulary, 1, 1 << 24);
  read_size(file["hidden_size"], config.width);
  read_size(file["num_hidden_layers"], config.layers, 0, 1000);
  read_size(file["num_attention_heads"], config.heads);
  read_size(file["intermediate_size"], config.feed_forward_width);
  read_size(file["max_position_embeddings"], config.positions, 4);
  if (config.width % config.heads != 0) {
    file["num_attention_heads"].reject(
        fmt::format("a divisor of the hidden size, {}", config.width));
  }
  config.activation = value_named<ModelError>(
      kActivations, file["hidden_act"].value_or<std::string>("gelu"), file["hidden_act"].where());
  const double epsilon = file["layer_norm_eps"].value_or<double>(config.epsilon);
  if (epsilon < 0 || epsilon > 1) file["layer_norm_eps"].reject("from 0 to 1");
  config.epsilon = static_cast<float>(epsilon);
  return config;
}

}  // namespace mpnet
