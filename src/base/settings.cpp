#include "mpnet/settings.h"

#include "base/names.h"
#include "mpnet/version.h"

namespace mpnet {
namespace {

constexpr Names<ComputeType, 6> kComputeTypes{{{"auto", ComputeType::automatic},
                                               {"float32", ComputeType::float32},
                                               {"int16", ComputeType::int16},
                                               {"int8", ComputeType::int8},
                                               {"float16", ComputeType::float16},
                                               {"bfloat16", ComputeType::bfloat16}}};

constexpr Names<Pooling, 6> kPoolings{{{"cls", Pooling::cls},
                                       {"max", Pooling::max},
                                       {"mean", Pooling::mean},
                                       {"mean_sqrt_len_tokens", Pooling::mean_sqrt_len_tokens},
                                       {"weightedmean", Pooling::weightedmean},
                                       {"lasttoken", Pooling::lasttoken}}};

constexpr Names<Overflow, 3> kOverflows{
    {{"truncate", Overflow::truncate}, {"error", Overflow::error}, {"mean", Overflow::mean}}};

}  // namespace

ComputeType parse_compute_type(std::string_view name) {
  return value_named<InputError>(kComputeTypes, name, "the compute type");
}

Pooling parse_pooling(std::string_view name) {
  return value_named<InputError>(kPoolings, name, "the pooling mode");
}

Overflow parse_overflow(std::string_view name) {
  return value_named<InputError>(kOverflows, name, "the overflow setting");
}

std::string_view to_string(ComputeType type) { return name_of(kComputeTypes, type); }
std::string_view to_string(Pooling pooling) { return name_of(kPoolings, pooling); }
std::string_view to_string(Overflow overflow) { return name_of(kOverflows, overflow); }

std::string_view version() { return MPNET_VERSION; }

}  // namespace mpnet
