// A broken protocol in which every text that a user controls tries to be markup.

#include <string>
#include <string_view>
#include <variant>

#include <ringcheck/checker.hpp>

namespace {

constexpr std::string_view attack =
    "</script><script>window.attacked=1</script><img src=x onerror=\"window.attacked=1\"><!--";

struct Note {
  static constexpr std::string_view name = "<script>NOTE;#%%";
  std::string text;
  auto operator<=>(const Note&) const = default;
  RINGCHECK_FIELDS(text)
};

/// Lets a waiting node in as soon as it hears from another.
class Hostile {
 public:
  using Message = std::variant<Note>;
  using Out = ringcheck::Effects<Message>;

  explicit Hostile(const ringcheck::Setup& setup) : others_(setup.others()) {}
  void request(Out& out) {
    waiting_ = true;
    out.send(others_, Note{std::string{attack} + "\nend"});
  }
  void release(Out& /*out*/) {}
  void receive(ringcheck::NodeId /*from*/, const Note& note, Out& out) {
    heard_ = note.text + "\xff{{report}}";
    if (waiting_) out.enter();
    waiting_ = false;
  }
  auto operator<=>(const Hostile&) const = default;

 private:
  ringcheck::NodeSet others_;
  bool waiting_ = false;
  std::string heard_;
  RINGCHECK_FIELDS(heard_)
};

}  // namespace

int main(int argc, char** argv) {
  ringcheck::Model<Hostile> model{"<script>window.attacked=1</script>"};
  model.invariant("<b>always</b>", [](const auto& /*cluster*/) { return true; });
  return ringcheck::checker_main(argc, argv, model);
}
