#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mpnet {

std::string encode_base64(std::string_view bytes);

/// Nothing if the text is not Base64.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace mpnet
