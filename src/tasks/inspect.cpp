#include <cmath>
#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "base/names.h"
#include "model/relative_bias.h"
#include "mpnet/checkpoints.h"
#include "tasks/attention_page.h"  // The build makes it from attention_page.html.
#include "tasks/text_network.h"
#include "text/encoding.h"

namespace mpnet {
namespace {

constexpr Names<Arithmetic, 6> kArithmetics{{{"float32", Arithmetic::float32},
                                             {"fine int16", Arithmetic::fine_int16},
                                             {"int16", Arithmetic::int16},
                                             {"int8", Arithmetic::int8},
                                             {"float16", Arithmetic::float16},
                                             {"bfloat16", Arithmetic::bfloat16}}};

// Little-endian 16-bit shares of 1.
std::string packed(const Tensor& probabilities) {
  std::vector<std::uint16_t> shares(probabilities.size());
  std::transform(probabilities.row(0), probabilities.row(0) + shares.size(), shares.begin(),
                 [](float share) { return static_cast<std::uint16_t>(std::rint(share * 65535)); });
  return encode_base64(
      {reinterpret_cast<const char*>(shares.data()), shares.size() * sizeof(std::uint16_t)});
}

// For each head, from key - query = -n to n.
std::vector<std::vector<float>> bias_curves(const Network& network) {
  const MPNetConfig& config = network.config();
  if (!family_of(config).relative_bias) return {};
  const Tensor buckets = network.weights().tensor("encoder.relative_attention_bias.weight",
                                                  {kBuckets, config.num_attention_heads});
  const Tensor table = bias_by_offset(buckets, kFirstOfLastBucket + 10);
  std::vector<std::vector<float>> curves(table.rows());
  for (std::size_t head = 0; head < table.rows(); ++head)
    curves[head].assign(table.row(head), table.row(head + 1));
  return curves;
}

// With no "<", nothing in it can end the script element that holds it.
std::string for_script(const nlohmann::json& value) {
  std::string text;
  for (const char c : value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {
    c == '<' ? text.append("\\u003c") : text.append(1, c);
  }
  return text;
}

}  // namespace

Inspection inspect(std::string_view model, const Settings& settings) {
  const std::unique_ptr<ModelFiles> files = open_model(model, settings);
  const CheckpointFiles source = find_checkpoint(*files, find_encoder_folder(*files));
  Checkpoint checkpoint = source.read();
  const Head head = checkpoint.best_head();
  const Network network(
      Engine(settings, head <= Head::pooler ? Use::embeddings : use_by_task(head)),
      std::move(checkpoint), head);

  Inspection result;
  result.config = network.config();
  result.model_class = class_name(result.config, head);
  result.weights = source.weights.named;
  const Weights weights = network.weights();
  for (const auto& [name, tensor] : weights.stored()) {
    result.tensors.push_back({name, tensor.type, tensor.shape});
    result.parameters +=
        tensor.shape.front() * (tensor.shape.size() == 2 ? tensor.shape.back() : 1);
  }
  const std::size_t layers = result.config.num_hidden_layers;
  for (std::size_t layer = 0; layer < layers; ++layer) {
    result.layer_arithmetic.emplace_back(
        name_of(kArithmetics, network.engine().arithmetic_of_layer(layer, layers)));
  }
  result.compute_type = network.engine().compute_type();
  result.instruction_set = network.engine().instruction_set();
  result.threads = network.engine().pool().size();
  return result;
}

void write_attention_page(std::string_view model, std::string_view text,
                          const std::filesystem::path& path, const Settings& settings) {
  check_replaceable(path);
  const auto loaded = TextNetwork::load(model, settings, Head::none);
  const Network& network = loaded->network;
  const Encoding encoding = encode(loaded->tokenizer, {text},
                                   {.max_length = loaded->max_length, .offsets = OffsetUnit::none});
  if (encoding.truncated)
    fail<InputError>("the text has more than the {} tokens that the model takes; shorten it",
                     loaded->max_length);

  nlohmann::json data{{"model", model},
                      {"text", text},
                      {"heads", network.config().num_attention_heads},
                      {"bias", bias_curves(network)}};
  for (const std::int32_t id : encoding.ids) data["tokens"].push_back(loaded->tokenizer.token(id));
  TokenBatch batch;
  batch.append(encoding.ids);

  constexpr std::string_view kSlot = "{{data}}";
  const std::size_t slot = kAttentionPage.find(kSlot);
  replace_file(path, [&](File& file) {
    file.write(kAttentionPage.substr(0, slot));
    // The layers are nearly all of the page, so each is written as it is made.
    file.write(R"({"layers":[)");
    const char* opening = "\"";
    network.encoder().forward(batch, {.on_attention = [&](const Tensor& probabilities) {
                                file.write(std::exchange(opening, ",\""));
                                file.write(packed(network.to_host(probabilities)));
                                file.write("\"");
                              }});
    file.write("]," + for_script(data).substr(1));
    file.write(kAttentionPage.substr(slot + kSlot.size()));
  });
}

}  // namespace mpnet
