#include "io/pickle.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "base/fail.h"
#include "io/weights.h"

namespace mpnet {
namespace {

using Kind = Pickled::Kind;

// A tensor takes some 30. This bounds the time and the memory that any file can cost.
constexpr std::size_t kMostSteps = 2'000'000;
constexpr std::size_t kMostArguments = 16;

}  // namespace

void Pickled::reject(std::string_view expected) const {
  fail<ModelError>("{} is damaged or of an unknown layout: expected {}", *source, expected);
}

std::int64_t Pickled::as_integer() const {
  if (kind != Kind::integer) reject("a whole number");
  return integer;
}

std::size_t Pickled::as_size() const {
  if (as_integer() < 0) reject("a size");
  return static_cast<std::size_t>(integer);
}

std::vector<std::size_t> Pickled::as_sizes() const {
  if (kind != Kind::sequence || items.size() > kMostArguments) reject("a shape");
  std::vector<std::size_t> sizes(items.size());
  std::transform(items.begin(), items.end(), sizes.begin(), std::mem_fn(&Pickled::as_size));
  return sizes;
}

std::string_view Pickled::as_text() const {
  if (kind != Kind::text) reject("a string");
  return text;
}

const Pickled& Pickled::operator[](std::size_t i) const {
  if (i >= items.size()) reject(fmt::format("at least {} items", i + 1));
  return *items[i];
}

const Pickled* Pickled::find(std::string_view key) const {
  for (const auto& [name, value] : entries.empty() && state != nullptr ? state->entries : entries) {
    if (name->kind == Kind::text && name->text == key) return value;
  }
  return nullptr;
}

const Pickled& Pickled::at(std::string_view key) const {
  if (const Pickled* value = find(key)) return *value;
  reject(fmt::format("a field '{}'", key));
}

// The stack machine of one pickle. The opcodes' names are those of Python's pickletools.
class Unpickler::Machine {
 public:
  Machine(Unpickler& reader, const std::function<void(Pickled&)>& on_state)
      : reader_(reader), on_state_(on_state) {}

  const Pickled& run() {
    if (number(1) != 0x80)
      fail<ModelError>("{} is not a pickle of protocol 2 or later", reader_.source_);
    number(1);
    for (unsigned opcode = number(1); opcode != '.'; opcode = number(1)) {
      if (++reader_.steps_ > kMostSteps) {
        fail<ModelError>(
            "{} has more than {} pickle operations, which is more than any model needs",
            reader_.source_, kMostSteps);
      }
      if (!push_scalar(opcode) && !build_container(opcode) && !build_object(opcode) &&
          !use_memo(opcode)) {
        fail<ModelError>(
            "{} uses pickle operation 0x{:02X}, which tensors do not need; it was not run",
            reader_.source_, opcode);
      }
    }
    return pop();
  }

 private:
  // clang-format off
  bool push_scalar(unsigned opcode) {
    switch (opcode) {
      case 'N': push(Kind::none); break;
      case 0x88: push(Kind::integer).integer = 1; break;                                   // NEWTRUE
      case 0x89: push(Kind::integer); break;                                               // NEWFALSE
      case 'K': push(Kind::integer).integer = number(1); break;                            // BININT1
      case 'M': push(Kind::integer).integer = number(2); break;                            // BININT2
      case 'J': push_signed(4); break;                                                     // BININT
      case 0x8A: push_signed(number(1)); break;                                            // LONG1
      case 'G': push(Kind::real).text = reader_.take(8); break;                            // BINFLOAT
      case 0x8C: case 'U': push(Kind::text).text = counted(1); break;    // SHORT_BINUNICODE, -STRING
      case 'X': case 'T': push(Kind::text).text = counted(4); break;     // BINUNICODE, BINSTRING
      case 0x8D: push(Kind::text).text = counted(8); break;              // BINUNICODE8
      case 'C': push(Kind::bytes).text = counted(1); break;              // SHORT_BINBYTES
      case 'B': push(Kind::bytes).text = counted(4); break;              // BINBYTES
      case 0x8E: case 0x96: push(Kind::bytes).text = counted(8); break;  // BINBYTES8, BYTEARRAY8
      default: return false;
    }
    return true;
  }

  bool build_container(unsigned opcode) {
    switch (opcode) {
      case '(': marks_.push_back(stack_.size()); break;
      case ')': case ']': push(Kind::sequence); break;                       // EMPTY_TUPLE, EMPTY_LIST
      case '}': push(Kind::dict); break;
      case 't': push_tuple(since_mark()); break;
      case 0x85: case 0x86: case 0x87: push_tuple(opcode - 0x84); break;     // TUPLE1 to TUPLE3
      case 'a': append(1); break;
      case 'e': append(since_mark()); break;
      case 's': set_items(2); break;
      case 'u': set_items(since_mark()); break;
      default: return false;
    }
    return true;
  }

  bool build_object(unsigned opcode) {
    switch (opcode) {
      case 'c': { const std::string_view module = line(); push_global(module, line()); break; }
      case 0x93: { const auto names = pop(2); push_global(names[0]->as_text(), names[1]->as_text()); break; }
      case 'R': case 0x81: record_call(); break;                // REDUCE, NEWOBJ
      case 'Q': push_with_arguments(Kind::reference); break;    // BINPERSID
      case 'b': set_state(); break;                             // BUILD
      default: return false;
    }
    return true;
  }

  bool use_memo(unsigned opcode) {
    switch (opcode) {
      case 'q': memo_[number(1)] = &top(); break;                          // BINPUT
      case 'r': memo_[number(4)] = &top(); break;                          // LONG_BINPUT
      case 0x94: memo_.emplace(memo_.size(), &top()); break;               // MEMOIZE
      case 'h': recall(number(1)); break;                                  // BINGET
      case 'j': recall(number(4)); break;                                  // LONG_BINGET
      case 0x95: number(8); break;                                         // FRAME, a mere hint
      default: return false;
    }
    return true;
  }
  // clang-format on

  std::uint64_t number(std::size_t bytes) { return reader_.take_unsigned(bytes); }
  std::string_view counted(std::size_t bytes) { return reader_.take(number(bytes)); }

  std::string_view line() {
    const std::string_view text =
        reader_.take(std::min(reader_.rest_.find('\n'), reader_.rest_.size()));
    reader_.take(1);
    return text;
  }

  [[noreturn]] void damaged() const {
    fail<ModelError>("{} is damaged at byte {}", reader_.source_,
                     reader_.size_ - reader_.rest_.size());
  }

  Pickled& push(Kind kind) {
    reader_.values_.push_back({.kind = kind, .source = &reader_.source_});
    return *stack_.emplace_back(&reader_.values_.back());
  }

  // A number beyond 64 bits stays as its bytes.
  void push_signed(std::size_t bytes) {
    if (bytes > 8) return void(push(Kind::bytes).text = reader_.take(bytes));
    const std::size_t unused = 64 - 8 * bytes;
    push(Kind::integer).integer =
        bytes == 0 ? 0 : static_cast<std::int64_t>(number(bytes) << unused) >> unused;
  }

  Pickled& top() {
    if (stack_.empty()) damaged();
    return *stack_.back();
  }

  const Pickled& pop() { return *pop(1)[0]; }

  std::vector<const Pickled*> pop(std::size_t count) {
    if (count > stack_.size()) damaged();
    std::vector<const Pickled*> values(stack_.end() - static_cast<std::ptrdiff_t>(count),
                                       stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }

  std::size_t since_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) damaged();
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void push_tuple(std::size_t count) {
    std::vector<const Pickled*> items = pop(count);
    push(Kind::sequence).items = std::move(items);
  }

  void append(std::size_t count) {
    const std::vector<const Pickled*> items = pop(count);
    top().items.insert(top().items.end(), items.begin(), items.end());
  }

  void set_items(std::size_t count) {
    if (count % 2 != 0) damaged();
    const std::vector<const Pickled*> items = pop(count);
    for (std::size_t i = 0; i < count; i += 2) top().entries.emplace_back(items[i], items[i + 1]);
  }

  void push_global(std::string_view module, std::string_view name) {
    constexpr std::size_t kLongestShown = 100;
    std::string full =
        fmt::format("{}.{}", module.substr(0, kLongestShown), name.substr(0, kLongestShown));
    if (full.starts_with("numpy._core.")) full.erase(std::strlen("numpy."), 1);
    const auto allowed = std::find(reader_.allowed_.begin(), reader_.allowed_.end(), full);
    if (allowed == reader_.allowed_.end()) {
      fail<ModelError>(
          "{} refers to {}, which is not among the few things that we read from a pickle; nothing "
          "was run",
          reader_.source_, full);
    }
    push(Kind::global).text = *allowed;
  }

  Pickled& push_with_arguments(Kind kind) {
    const Pickled& arguments = pop();
    if (arguments.kind != Kind::sequence || arguments.items.size() > kMostArguments) damaged();
    Pickled& value = push(kind);
    value.items = arguments.items;
    return value;
  }

  void record_call() {
    Pickled& object = push_with_arguments(Kind::object);
    const Pickled& maker = *pop(2)[0];
    if (maker.kind != Kind::global) damaged();
    object.text = maker.text;
    stack_.push_back(&object);
  }

  void set_state() {
    const Pickled& state = pop();
    top().state = &state;
    if (on_state_) on_state_(top());
  }

  void recall(std::uint64_t index) {
    const auto found = memo_.find(index);
    if (found == memo_.end()) damaged();
    stack_.push_back(found->second);
  }

  Unpickler& reader_;
  const std::function<void(Pickled&)>& on_state_;
  std::vector<Pickled*> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, Pickled*> memo_;
};

Unpickler::Unpickler(std::string_view bytes, std::string source,
                     std::span<const std::string_view> allowed)
    : rest_(bytes), size_(bytes.size()), source_(std::move(source)), allowed_(allowed) {}

const Pickled& Unpickler::load(const std::function<void(Pickled&)>& on_state) {
  return Machine(*this, on_state).run();
}

std::string_view Unpickler::take(std::size_t count) {
  if (count > rest_.size()) fail_as_cut_off(source_, size_);
  const std::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return bytes;
}

std::uint64_t Unpickler::take_unsigned(std::size_t bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, take(bytes).data(), bytes);
  return value;
}

}  // namespace mpnet
