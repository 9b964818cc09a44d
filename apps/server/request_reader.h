#pragma once

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "http.h"
#include "server.h"

namespace mpnet::server {

/// Parses one request as its bytes come, and throws Refusal as soon as they break a limit.
class RequestReader {
 public:
  using Buffer = boost::beast::flat_buffer;

  explicit RequestReader(const Options& options) : options_(options) {
    parser_.header_limit(UINT32_MAX);  // Beast's own limits are not exact.
    parser_.body_limit(UINT64_MAX);
  }

  /// Says whether the header is whole.
  bool read_header(Buffer& buffer) {
    header_bytes_ += feed(buffer);
    require_short_header(header_bytes_ + (has_header() ? 0 : buffer.size()));
    return has_header();
  }

  /// From what the header says of it.
  void check_body() const {
    require_small_body(parser_.content_length().value_or(0));
    const std::string encoding = header("Content-Encoding");
    if (!encoding.empty() && !boost::beast::iequals(encoding, "identity"))
      throw Refusal(Fault::compressed, "the body must not be compressed");
  }

  /// Gives the body's size so far.
  std::size_t read_body(Buffer& buffer) {
    while (!is_done() && feed(buffer) > 0) require_small_body(parser_.get().body().size());
    if (!is_done()) require_short_header(buffer.size());  // A chunk's header, or the trailer.
    return parser_.get().body().size();
  }

  /// As much of it as has come.
  Request request() const {
    const std::string target(parser_.get().target());
    return {.method = target.empty() ? "" : std::string(parser_.get().method_string()),
            .path = target.substr(0, target.find('?')),
            .authorization = header("Authorization"),
            .origin = header("Origin"),
            .requested_headers = header("Access-Control-Request-Headers"),
            .start = Clock::now()};
  }

  std::string release_body() { return std::move(parser_.get().body()); }

  bool has_header() const { return parser_.is_header_done(); }
  bool is_done() const { return parser_.is_done(); }
  bool wants_only_header() const {
    return parser_.get().method() == boost::beast::http::verb::head;
  }
  bool expects_continue() const {
    return !is_done() && boost::beast::iequals(header("Expect"), "100-continue");
  }

  /// Only if it is certain where the next request starts.
  bool keeps_alive() const {
    return is_done() && parser_.get().version() == 11 && parser_.keep_alive() &&
           (parser_.chunked() || header("Transfer-Encoding").empty());
  }

 private:
  std::string header(const char* name) const { return std::string(parser_.get()[name]); }

  std::size_t feed(Buffer& buffer) {
    boost::system::error_code error;
    const std::size_t used = parser_.put(buffer.data(), error);
    buffer.consume(used);
    if (error && error != boost::beast::http::error::need_more)
      throw Refusal(Fault::malformed, "the request is not plain HTTP/1.1: {}", error.message());
    return used;
  }

  void require_short_header(std::size_t bytes) const {
    if (bytes <= options_.max_header_bytes) return;
    throw Refusal(Fault::header_too_large,
                  "the header is larger than the limit of {} bytes (--max-header-bytes)",
                  options_.max_header_bytes);
  }

  void require_small_body(std::size_t bytes) const {
    if (bytes <= options_.payload_limit) return;
    throw Refusal(Fault::too_large,
                  "the body is larger than the limit of {} bytes (--payload-limit)",
                  options_.payload_limit);
  }

  const Options& options_;
  boost::beast::http::request_parser<boost::beast::http::string_body> parser_;
  std::size_t header_bytes_ = 0;
};

}  // namespace mpnet::server
