#include "body.h"

#include <algorithm>
#include <cmath>

namespace mpnet::server {
namespace {

using Json = nlohmann::json;

// A first pass, since a few megabytes of brackets would become gigabytes of values.
class Survey final : public Json::json_sax_t {
 public:
  explicit Survey(const Options& options) : options_(options) {}

  std::size_t count_values(std::string_view text) {
    // The parser takes a NUL for the end, and in an error spells out each line break at great cost.
    if (text.contains('\0'))
      throw Refusal(Fault::malformed, "the body is not JSON in UTF-8: it has a NUL byte");
    require_few(std::ranges::count_if(text, [](unsigned char byte) { return byte < ' '; }),
                "line breaks and tabs");
    Json::sax_parse(text, this);
    return values_;
  }

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool key(string_t& /*name*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const Json::exception& error) override {
    // Its message has a code, the cause after " - ", and then a quotation of any length.
    std::string_view cause = error.what();
    const std::size_t start = cause.substr(0, 200).find(" - ");
    cause = start == std::string_view::npos ? "a number is too large" : cause.substr(start + 3);
    throw Refusal(Fault::malformed, "the body is not JSON in UTF-8: at byte {}, {}", byte,
                  cause.substr(0, cause.find("; last read")));
  }

 private:
  void require_few(std::size_t count, std::string_view things) const {
    constexpr std::size_t kPerInput = 1024;  // Room for token ids.
    const std::size_t inputs =
        std::max(options_.max_client_batch_size, Options{}.max_client_batch_size);
    if (count / kPerInput < inputs) return;
    throw Refusal(Fault::too_large,
                  "the body has more than the limit of {} {} (--max-client-batch-size)",
                  inputs * kPerInput - 1, things);
  }

  bool count() {
    require_few(++values_, "values");
    return true;
  }

  bool enter() {
    if (++depth_ <= options_.max_json_depth) return count();
    throw Refusal(Fault::malformed,
                  "the body is nested deeper than the limit of {} (--max-json-depth)",
                  options_.max_json_depth);
  }

  bool leave() {
    --depth_;
    return true;
  }

  const Options& options_;
  std::size_t values_ = 0;
  std::size_t depth_ = 0;
};

// JavaScript and some serializers write whole numbers as 256.0.
std::optional<std::size_t> whole_number(const Json& value, std::size_t least, std::size_t most) {
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number != std::floor(number) || number < static_cast<double>(least) ||
      number > static_cast<double>(most))
    return std::nullopt;
  return static_cast<std::size_t>(number);
}

}  // namespace

bool Field::is_empty() const { return is_text() ? text().empty() : is_list() && value_->empty(); }

Field Field::operator[](const char* key) const {
  static const Json kAbsent;
  if (!is_object()) reject("an object");
  const auto found = value_->find(key);
  return {found == value_->end() ? kAbsent : *found, name_.empty() ? key : name_ + '.' + key};
}

std::vector<Field> Field::items() const {
  if (!is_list()) reject("a list");
  std::vector<Field> items;
  items.reserve(value_->size());
  for (const Json& item : *value_)
    items.emplace_back(item, fmt::format("{}[{}]", name_, items.size()));
  return items;
}

std::string_view Field::text() const {
  if (!is_text()) reject("a string");
  return value_->get_ref<const std::string&>();
}

bool Field::flag(bool usual) const {
  if (*this && !value_->is_boolean()) reject("true or false");
  return *this ? value_->get<bool>() : usual;
}

std::optional<std::size_t> Field::count(std::size_t least, std::size_t most) const {
  const std::optional<std::size_t> number = whole_number(*value_, least, most);
  if (*this && !number) reject(fmt::format("a whole number from {} to {}", least, most));
  return number;
}

std::vector<std::int32_t> Field::ids() const {
  if (!is_list()) reject("a list of token ids");
  std::vector<std::int32_t> ids;
  for (const Json& item : *value_) {
    const std::optional<std::size_t> id = whole_number(item, 0, INT32_MAX);
    if (!id) Field(item, fmt::format("{}[{}]", name_, ids.size())).reject("a token id");
    ids.push_back(static_cast<std::int32_t>(id.value_or(0)));
  }
  return ids;
}

void Field::reject(std::string_view expected) const {
  const std::string actual = !*this        ? "missing or null"
                             : is_text()   ? "a string"
                             : is_list()   ? fmt::format("a list of {}", value_->size())
                             : is_object() ? "an object"
                                           : value_->dump();
  throw Refusal(Fault::invalid, "`{}` must be {}, but is {}", name_, expected, actual);
}

Body::Body(std::string_view text, const Options& options, Reservation& memory)
    : most_inputs_(options.max_client_batch_size) {
  constexpr std::size_t kBytesPerValue = 100;
  constexpr std::size_t kCopiesWhileParsing = 6;  // Of a long string, at worst.
  memory.add(kCopiesWhileParsing * text.size());
  memory.add(kBytesPerValue * Survey(options).count_values(text));
  root_ = Json::parse(text);
  memory.remove(kCopiesWhileParsing * text.size());
  if (!root_.is_object()) throw Refusal(Fault::invalid, "the body must be a JSON object");
}

Field Body::option(const char* key) const {
  const Field own = (*this)[key];
  const Field parameters = (*this)["parameters"];
  return own || !parameters ? own : parameters[key];
}

std::vector<Field> Body::batch(const Field& list) const {
  std::vector<Field> items = list.items();
  if (items.empty()) throw Refusal(Fault::empty, "`{}` cannot be empty", list.name());
  if (items.size() > most_inputs_) {
    throw Refusal(Fault::invalid,
                  "`{}` has {} inputs, but the limit is {} (--max-client-batch-size)", list.name(),
                  items.size(), most_inputs_);
  }
  return items;
}

std::vector<Field> Body::one_or_batch(const Field& field) const {
  if (!field) throw Refusal(Fault::invalid, "`{}` is missing", field.name());
  return field.is_list() && !field.holds_ids() ? batch(field) : std::vector{field};
}

}  // namespace mpnet::server
