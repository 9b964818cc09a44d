#include "server/request_reader.h"

#include <mpnet/mpnet.h>

#include <future>

#include "readers.h"
#include "server/front_desk.h"

namespace mpnet::fuzz {
namespace {

using namespace server;

Options with_cors() {
  Options options;
  options.cors_allow_origins = {"*"};
  return options;
}

// A server without its sockets.
class Desk {
 public:
  explicit Desk(const std::string& folder) : model_(folder, {.threads = 1}, options_) {}

  // Nothing, if the request is not whole.
  std::optional<Response> answer(std::string_view bytes) {
    RequestReader reader(options_);
    RequestReader::Buffer buffer;
    buffer.commit(
        bytes.copy(static_cast<char*>(buffer.prepare(bytes.size()).data()), bytes.size()));
    try {
      if (!reader.read_header(buffer)) return std::nullopt;
      if (auto response = desk_.screen(reader.request())) return response;
      reader.check_body();
      reader.read_body(buffer);
    } catch (const Refusal& refusal) {
      return desk_.refuse(reader.request(), refusal);
    }
    if (!reader.is_done()) return std::nullopt;

    const auto response = std::make_shared<std::promise<Response>>();
    const auto exchange = std::make_shared<Exchange>(memory_);
    exchange->request = reader.request();
    exchange->body = reader.release_body();
    exchange->respond = [response](Response given) { response->set_value(std::move(given)); };
    desk_.handle(exchange);
    return response->get_future().get();
  }

 private:
  Options options_ = with_cors();
  ServedModel model_;
  Metrics metrics_;
  Log log_{false};
  MemoryBudget memory_{options_.max_request_memory};
  FrontDesk desk_{{model_, options_, metrics_}, [](const auto& job) { job(); }, log_};
};

template <class Model>
std::string with_head(const char* name, std::size_t labels = 3) {
  MPNetConfig config = MPNetConfig::from_pretrained(MPNET_TINY_MODEL);
  config.num_labels = labels;
  config.num_hidden_layers = 1;
  const std::filesystem::path folder = scratch_folder() / name;
  Model(config).save_pretrained(folder);
  MPNetTokenizer::from_pretrained(MPNET_TINY_MODEL).save_pretrained(folder);
  return folder;
}

}  // namespace

// The part "head" is the header's lines. If there is a part "body", its length is added to them.
void read_request(const Input& input) {
  static Desk desks[] = {Desk(MPNET_TINY_MODEL),
                         Desk(with_head<MPNetForSequenceClassification>("classify")),
                         Desk(with_head<MPNetForSequenceClassification>("rerank", 1)),
                         Desk(with_head<MPNetForTokenClassification>("tag")),
                         Desk(with_head<MPNetForQuestionAnswering>("answer")),
                         Desk(with_head<MPNetForMultipleChoice>("choose")),
                         Desk(with_head<MPNetForMaskedLM>("mlm"))};
  std::string bytes(input["head"]);
  if (input.has("body"))
    bytes += fmt::format("Content-Length: {}\r\n\r\n{}", input["body"].size(), input["body"]);
  for (Desk& desk : desks) {
    const std::optional<Response> response = desk.answer(bytes);
    if (!response) continue;
    require(response->status < 500, "no request is the server's fault");
    require(response->body.empty() || std::string_view(response->type) != "application/json" ||
                nlohmann::json::accept(response->body),
            "an answer is JSON");
  }
}

}  // namespace mpnet::fuzz
