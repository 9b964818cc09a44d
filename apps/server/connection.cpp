#include "connection.h"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/write.hpp>

#include "request_reader.h"

namespace mpnet::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Socket = asio::ip::tcp::socket;
using namespace std::chrono_literals;

constexpr auto kKeepAlive = 75s;  // Longer than load balancers' usual minute, so they close first.
constexpr auto kBrief = 1s;
constexpr std::size_t kSmallRead = 1 << 12;
constexpr std::size_t kLargeRead = 1 << 14;
constexpr std::size_t kStep = 1 << 16;  // A body gets the client timeout for each of these.

class HttpConnection final : public Connection,
                             public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(Socket socket, Group& group)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        group_(group),
        surplus_(group.admitted >= group.max_connections) {
    if (!surplus_) ++group.admitted;
  }

  void begin() { await_request(patience()); }

  // Not at once, since a request may be on its way.
  void close_soon_if_idle() override {
    if (state_ == State::idle) set_deadline(100ms);
    if (state_ == State::lingering) set_deadline(kBrief);
  }

 private:
  enum class State { idle, receiving, waiting, sending, lingering, closed };

  Clock::duration patience() const {
    return surplus_ ? kBrief : std::chrono::seconds(group_.options.client_timeout);
  }

  // A completion handler that does nothing if `interrupt` comes first.
  auto then(void (HttpConnection::*step)(const error_code&, std::size_t)) {
    return
        [self = shared_from_this(), step, turn = turn_](const error_code& error, std::size_t size) {
          if (turn == self->turn_) (*self.*step)(error, size);
        };
  }

  void interrupt() {
    ++turn_;
    error_code ignored;
    socket_.cancel(ignored);
  }

  void set_deadline(Clock::duration time) {
    timer_.expires_after(time);
    timer_.async_wait([self = shared_from_this()](const error_code& cancelled) {
      if (!cancelled && self->timer_.expiry() <= Clock::now()) self->on_deadline();
    });
  }

  void on_deadline() {
    if (state_ == State::waiting) return;
    if (state_ != State::receiving) return close();
    if (surplus_) return refuse(too_many_connections());
    refuse({Fault::too_slow,
            "the header, and each {} bytes of the body, must arrive within {} s (--client-timeout)",
            kStep, group_.options.client_timeout});
  }

  Refusal too_many_connections() const {
    return {Fault::overloaded,
            "the server has its limit of {} connections (--max-connections); try again",
            group_.max_connections};
  }

  void await_request(Clock::duration time) {
    state_ = State::idle;
    reader_.emplace(group_.options);
    exchange_ = std::make_shared<Exchange>(group_.memory);
    received_ = 0;
    set_deadline(time);
    if (buffer_.capacity() > kSmallRead) buffer_.shrink_to_fit();
    buffer_.size() > 0 ? on_read({}, 0) : read();
  }

  void read() {
    socket_.async_read_some(buffer_.prepare(received_ > 0 ? kLargeRead : kSmallRead),
                            then(&HttpConnection::on_read));
  }

  void on_read(const error_code& error, std::size_t size) {
    if (error) return close();
    if (state_ == State::lingering) return read();
    buffer_.commit(size);
    if (state_ == State::idle) {
      // Some clients follow a body with a line break, which HTTP says to pass over.
      const std::string_view bytes(static_cast<const char*>(buffer_.data().data()), buffer_.size());
      buffer_.consume(std::min(bytes.size(), bytes.find_first_not_of("\r\n")));
      if (buffer_.size() == 0) return read();
      state_ = State::receiving;
      set_deadline(patience());
    }
    try {
      take_bytes();
    } catch (const std::exception&) {
      refuse(as_refusal(std::current_exception()));
    }
  }

  void take_bytes() {
    if (!reader_->has_header()) {
      if (!reader_->read_header(buffer_)) return read();
      exchange_->request = reader_->request();
      if (auto response = group_.application->screen(exchange_->request))
        return send(std::move(*response));
      if (surplus_) throw too_many_connections();
      reader_->check_body();
      if (reader_->expects_continue() && buffer_.size() == 0) return invite_body();
    }
    const std::size_t before = std::exchange(received_, reader_->read_body(buffer_));
    exchange_->memory.add(received_ - before);
    if (reader_->is_done()) return hand_over();
    if (received_ / kStep > before / kStep && !group_.stopping) set_deadline(patience());
    read();
  }

  void invite_body() {
    static constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
    asio::async_write(socket_, asio::buffer(kContinue), then(&HttpConnection::on_invited));
  }

  void on_invited(const error_code& error, std::size_t /*size*/) { on_read(error, 0); }

  void hand_over() {
    if (group_.waiting >= group_.options.max_concurrent_requests) {
      throw Refusal(
          Fault::overloaded,
          "the server has its limit of {} requests (--max-concurrent-requests); try again",
          group_.options.max_concurrent_requests);
    }
    exchange_->request.start = Clock::now();
    exchange_->body = reader_->release_body();
    exchange_->respond = [weak = weak_from_this(),
                          sockets = socket_.get_executor()](Response response) {
      asio::post(sockets, [weak, response = std::move(response)]() mutable {
        const auto self = weak.lock();
        if (self && self->state_ == State::waiting) self->send(std::move(response));
      });
    };
    state_ = State::waiting;
    ++group_.waiting;
    exchange_->memory.admit();
    watch();
    group_.application->handle(exchange_);
  }

  // For the end of the stream, which means that the client has gone. It only peeks, since the bytes
  // of a read that was interrupted would be lost.
  void watch() {
    socket_.async_receive(asio::buffer(&peeked_, 1), Socket::message_peek,
                          then(&HttpConnection::on_peek));
  }

  void on_peek(const error_code& error, std::size_t /*size*/) {
    if (!error) {  // It is the start of the next request.
      if (buffer_.size() >= kStep) return;
      error_code seen_next_time;
      buffer_.commit(socket_.read_some(buffer_.prepare(kSmallRead), seen_next_time));
      return watch();
    }
    exchange_->abandoned = true;
    group_.application->note_abandoned(exchange_->request);
    close();
  }

  void refuse(const Refusal& refusal) {
    reader_->release_body();
    exchange_ = std::make_shared<Exchange>(group_.memory);  // The old one's memory is free again.
    send(group_.application->refuse(reader_->request(), refusal));
  }

  void send(Response response) {
    leave_for(State::sending);
    reply_ = {static_cast<http::status>(response.status), 11};
    reply_.keep_alive(reader_->keeps_alive() && !surplus_ && !group_.stopping);
    for (const auto& [name, value] : response.headers) reply_.set(name, value);
    if (!response.body.empty()) reply_.set(http::field::content_type, response.type);
    reply_.content_length(response.body.size());
    if (!reader_->wants_only_header()) reply_.body() = std::move(response.body);
    serializer_.emplace(reply_);
    on_written({}, 0);
  }

  void on_written(const error_code& error, std::size_t /*size*/) {
    if (error) return close();
    if (!serializer_->is_done()) {
      set_deadline(patience());
      return http::async_write_some(socket_, *serializer_, then(&HttpConnection::on_written));
    }
    serializer_.reset();
    std::string().swap(reply_.body());
    if (reply_.keep_alive() && !group_.stopping) return await_request(kKeepAlive);
    linger();
  }

  // To close with bytes unread would reset the connection, and the client could lose its answer.
  void linger() {
    leave_for(State::lingering);
    exchange_.reset();
    error_code ignored;
    socket_.shutdown(Socket::shutdown_send, ignored);
    set_deadline(reader_->is_done() || group_.stopping ? kBrief : patience());
    read();
  }

  void close() {
    if (state_ == State::closed) return;
    leave_for(State::closed);
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
    if (!surplus_) --group_.admitted;
    group_.open.erase(shared_from_this());
    group_.on_close();
  }

  void leave_for(State next) {
    if (std::exchange(state_, next) == State::waiting) --group_.waiting;
    interrupt();
  }

  Socket socket_;
  asio::steady_timer timer_;
  Group& group_;
  const bool surplus_;  // It is past the limit, and gets only the answers that need no work.
  State state_ = State::idle;
  std::size_t turn_ = 0;

  boost::beast::flat_buffer buffer_;
  std::optional<RequestReader> reader_;
  std::size_t received_ = 0;  // Of the body.
  std::shared_ptr<Exchange> exchange_;
  char peeked_ = 0;

  http::response<http::string_body> reply_;
  std::optional<http::response_serializer<http::string_body>> serializer_;
};

}  // namespace

void Connection::start(Socket socket, Group& group) {
  error_code ignored;
  socket.set_option(asio::ip::tcp::no_delay(true), ignored);
  const auto connection = std::make_shared<HttpConnection>(std::move(socket), group);
  group.open.insert(connection);
  connection->begin();
}

}  // namespace mpnet::server
