#pragma once

// The spellings in sentence-transformers' files.

#include "base/names.h"
#include "ops/ops.h"

namespace mpnet {

/// In the order that their results are concatenated.
inline constexpr Names<Pooling, 6> kPoolingFlags{
    {{"pooling_mode_cls_token", Pooling::cls},
     {"pooling_mode_max_tokens", Pooling::max},
     {"pooling_mode_mean_tokens", Pooling::mean},
     {"pooling_mode_mean_sqrt_len_tokens", Pooling::mean_sqrt_len_tokens},
     {"pooling_mode_weightedmean_tokens", Pooling::weightedmean},
     {"pooling_mode_lasttoken", Pooling::lasttoken}}};

/// Classes of torch.nn.
inline constexpr Names<Activation, 6> kDenseActivations{{{"Identity", Activation::identity},
                                                         {"Tanh", Activation::tanh},
                                                         {"ReLU", Activation::relu},
                                                         {"GELU", Activation::gelu},
                                                         {"SiLU", Activation::silu},
                                                         {"Sigmoid", Activation::sigmoid}}};

}  // namespace mpnet
