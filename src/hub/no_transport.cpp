#include "hub/default_transport.h"

namespace mpnet::hub {
namespace {

class NoTransport final : public Transport {
 public:
  Response send(const Request& /*request*/, const BodySink& /*sink*/) override {
    throw Unreachable("this build has no libcurl, and the settings give no other transport");
  }
};

}  // namespace

std::unique_ptr<Transport> make_default_transport() { return std::make_unique<NoTransport>(); }

}  // namespace mpnet::hub
