#pragma once

#include <utility>  // Before Asio, which in Boost 1.74 needs it and does not say so.
//
#include <boost/asio/ip/tcp.hpp>
#include <unordered_set>

#include "http.h"
#include "server.h"

namespace mpnet::server {

/// One client's requests, one after another. All of it runs on the sockets' thread.
class Connection {
 public:
  /// What a listener's connections share.
  struct Group {
    const Options& options;
    MemoryBudget& memory;
    Application* application = nullptr;
    std::size_t max_connections = 0;

    std::unordered_set<std::shared_ptr<Connection>> open{};
    std::size_t admitted = 0;  ///< Of those, the ones within the limit.
    std::size_t waiting = 0;   ///< Requests that the application has.
    bool stopping = false;
    std::function<void()> on_close{};
  };

  /// It adds itself to the group, and leaves when it closes.
  static void start(boost::asio::ip::tcp::socket socket, Group& group);

  virtual ~Connection() = default;

  /// For when the group is stopping.
  virtual void close_soon_if_idle() = 0;
};

}  // namespace mpnet::server
