#include <bit>
#include <boost/beast/core/detail/base64.hpp>

#include "operations.h"
#include "results/results.h"
#include "routes.h"
#include "writing.h"

namespace mpnet::server::openai {
namespace {

void append_base64(std::span<const float> values, std::string& out) {
  namespace base64 = boost::beast::detail::base64;
  static_assert(std::endian::native == std::endian::little);
  const std::size_t start = (out += '"').size();
  out.resize(start + base64::encoded_size(values.size_bytes()));
  base64::encode(&out[start], values.data(), values.size_bytes());
  out += '"';
}

}  // namespace

// Most of tiktoken's ids are valid in our vocabulary too, and would give plausible, wrong vectors.
void refuse_ids(const Field& input) {
  if (input.holds_ids() ||
      (input.is_list() && std::ranges::any_of(input.items(), &Field::holds_ids))) {
    throw Refusal(Fault::invalid,
                  "`input` holds token ids, which are those of another model; send text. With "
                  "LangChain's OpenAIEmbeddings, set check_embedding_ctx_length=False");
  }
}

Call embeddings(const Asked& asked) {
  const auto& model = asked.model.as<TextEmbedding>();
  const Field format = asked.body.option("encoding_format");
  const bool base64 = format && format.text() == "base64";
  if (format && !base64 && format.text() != "float") format.reject("'float' or 'base64'");
  Operation operation =
      embedding(model, {.prompt_name = asked.options.prompt_name, .normalize = true},
                asked.body.option("dimensions").count(1, model.dimension()));
  return {work_on_texts(asked, std::move(operation), asked.body["input"]),
          [&name = asked.model.names()[0], base64](const Outcome& outcome, std::string& out) {
            out += R"({"object":"list","data":)";
            append_list(outcome.outputs, out, [&](const Output& output) {
              out += fmt::format(R"({{"object":"embedding","index":{},"embedding":)",
                                 &output - outcome.outputs.data());
              (base64 ? append_base64 : append_numbers)(output.values.values(), out);
              out += '}';
            });
            out +=
                fmt::format(R"(,"model":{0},"usage":{{"prompt_tokens":{1},"total_tokens":{1}}}}})",
                            json_text(name), outcome.tokens);
          }};
}

std::string models(const Site& site) {
  JsonObject list{{"object", "list"}};
  for (const std::string& name : site.model.names())
    list["data"].push_back(
        {{"id", name}, {"object", "model"}, {"created", 0}, {"owned_by", "mpnet.cpp"}});
  return json_text(list);
}

}  // namespace mpnet::server::openai
