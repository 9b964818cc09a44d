#include "interpreter.h"

namespace mpnet::python {
namespace {

// Takes the lock for one step of an exchange, and makes its failure the hub client's kind.
template <class Step>
auto attempt(const Step& step) {
  return with_gil([&] {
    const nb::object http = import_module("mpnet._http");
    try {
      return step(http);
    } catch (const nb::python_error& error) {
      const std::string cause = nb::str(error.value()).c_str();
      if (error.matches(http.attr("UnreachableError"))) throw hub::Unreachable(cause);
      if (error.matches(http.attr("BROKEN"))) throw hub::ConnectionLost(cause);
      throw;
    }
  });
}

class PythonTransport final : public hub::Transport {
 public:
  hub::Response send(const hub::Request& request, const hub::BodySink& sink) override {
    const auto close = [](PyObject* answer) { with_gil([&] { guarded(Py_DecRef, answer); }); };
    std::unique_ptr<PyObject, decltype(close)> answer;
    hub::Response response = attempt([&](const nb::object& http) {
      const char* const method = request.method == hub::Request::Method::head ? "HEAD" : "GET";
      const nb::object opened = call_python(http.attr("Answer"), method, request.url,
                                            request.headers, request.timeout.count());
      answer.reset(opened.inc_ref().ptr());
      return hub::Response{nb::cast<int>(opened.attr("status")),
                           nb::cast<hub::Headers>(opened.attr("headers"))};
    });
    while (true) {
      const std::string bytes = attempt([&](const nb::object& /*http*/) {
        const auto read = nb::cast<nb::bytes>(call_python(nb::handle(answer.get()).attr("read")));
        return std::string(read.c_str(), read.size());
      });
      if (bytes.empty()) return response;
      sink(response, bytes);
    }
  }
};

}  // namespace

std::shared_ptr<hub::Transport> make_transport() { return std::make_shared<PythonTransport>(); }

}  // namespace mpnet::python
