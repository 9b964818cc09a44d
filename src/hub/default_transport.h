#pragma once

#include <memory>

#include "mpnet/transport.h"

namespace mpnet::hub {

/// libcurl's, or in a build without it one that reaches nothing.
std::unique_ptr<Transport> make_default_transport();

}  // namespace mpnet::hub
