#include "listener.h"

#include <mpnet/error.h>
#include <sys/resource.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <csignal>
#include <sstream>

#include "connection.h"

namespace mpnet::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Past the limit this many more are accepted, to be told so and to answer health checks.
constexpr std::size_t kSurplusConnections = 256;

// The usual soft limit on open files is only 1,024, so it is raised.
std::size_t connections_possible(std::size_t wanted) {
  constexpr std::size_t kOtherFiles = kSurplusConnections + 32;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return std::min<std::size_t>(
      wanted, files.rlim_max - std::min<std::size_t>(files.rlim_max / 2, kOtherFiles));
}

// IPv4 comes first, since that is where clients look for a name like localhost.
tcp::endpoint address_of(asio::io_context& context, const Options& options) {
  const auto found = tcp::resolver(context).resolve(options.host, std::to_string(options.port),
                                                    tcp::resolver::numeric_service);
  const auto v4 = std::find_if(found.begin(), found.end(), [](const auto& entry) {
    return entry.endpoint().address().is_v4();
  });
  return (v4 == found.end() ? found.begin() : v4)->endpoint();
}

}  // namespace

class Listener::Loop {
 public:
  Loop(const Options& options, Log& log)
      : memory_{options.max_request_memory},
        group_{.options = options,
               .memory = memory_,
               .max_connections = connections_possible(options.max_connections)},
        helpers_(options.tokenization_workers),
        log_(log) {
    naming_address([&] {
      const tcp::endpoint address = address_of(context_, options);
      acceptor_.open(address.protocol());
      acceptor_.set_option(tcp::acceptor::reuse_address(true));
      acceptor_.bind(address);
    });
  }

  void help(std::function<void()> job) { asio::post(helpers_, std::move(job)); }

  void run(Application& application) {
    group_.application = &application;
    group_.on_close = [this] { finish_if_drained(); };
    std::signal(SIGPIPE, SIG_IGN);  // The log's reader may leave.
    signals_.add(SIGTERM);
    signals_.add(SIGINT);
    signals_.async_wait([this](const error_code&, int) { drain(); });
    naming_address([&] { acceptor_.listen(); });
    accept();
    announce();

    const auto until_stopped = asio::make_work_guard(context_);
    context_.run();
    helpers_.join();
    log_.write("stopped");
  }

 private:
  template <class Action>
  void naming_address(const Action& action) const {
    try {
      action();
    } catch (const boost::system::system_error& error) {
      throw Error(fmt::format("cannot listen on {} port {}: {}; see --host and --port",
                              group_.options.host, group_.options.port, error.code().message()));
    }
  }

  void announce() {
    const tcp::endpoint address = acceptor_.local_endpoint();
    if (!address.address().is_loopback() && !group_.options.api_key)
      log_.write("warning: with no --api-key, anyone who can reach this port can use the model");
    log_.write("listening on http://" + (std::ostringstream() << address).str());
  }

  void accept() {
    acceptor_.async_accept([this](const error_code& error, tcp::socket socket) {
      if (!error) Connection::start(std::move(socket), group_);
      if (group_.stopping) return;
      error || is_full() ? accept_later() : accept();
    });
  }

  // Meanwhile clients wait in the kernel's backlog.
  void accept_later() {
    pause_.expires_after(std::chrono::milliseconds(5));
    pause_.async_wait([this](const error_code&) {
      if (!group_.stopping) is_full() ? accept_later() : accept();
    });
  }

  bool is_full() const {
    return group_.open.size() >= group_.max_connections + kSurplusConnections;
  }

  void drain() {
    signals_.clear();  // A second signal ends the process at once.
    group_.stopping = true;
    acceptor_.close();
    log_.write("stopping", {{"requests", group_.waiting}});
    for (const auto& connection : group_.open) connection->close_soon_if_idle();
    finish_if_drained();
  }

  void finish_if_drained() {
    if (group_.stopping && group_.open.empty()) context_.stop();
  }

  MemoryBudget memory_;  // First, since the jobs left in the two queues below hold parts of it.
  asio::io_context context_{1};
  Connection::Group group_;
  asio::thread_pool helpers_;
  tcp::acceptor acceptor_{context_};
  asio::steady_timer pause_{context_};
  asio::signal_set signals_{context_};
  Log& log_;
};

Listener::Listener(const Options& options, Log& log)
    : loop_(std::make_unique<Loop>(options, log)) {}

Listener::~Listener() = default;

Helpers Listener::helpers() {
  return [this](std::function<void()> job) { loop_->help(std::move(job)); };
}

void Listener::run(Application& application) { loop_->run(application); }

}  // namespace mpnet::server
