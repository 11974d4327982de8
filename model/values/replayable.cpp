#include <mutex>
#include <ringcheck/detail/rebuilt.hpp>
#include <ringcheck/time.hpp>

namespace ringcheck::detail {

/// One change, or the construction, and all that came before it.
struct Replayable::Past {
  Past() = default;
  Past(const Past&) = delete;
  Past& operator=(const Past&) = delete;
  // A long run would overflow the stack if each freed the one before it.
  ~Past() {
    static thread_local std::shared_ptr<Past>* handed_over = nullptr;
    if (handed_over != nullptr) {
      *handed_over = std::move(before);
      return;
    }
    spare.reset();
    handed_over = &before;
    while (before) std::exchange(before, nullptr).reset();
    handed_over = nullptr;
  }

  Object swap_spare(Object object) {
    const std::scoped_lock lock{mutex};
    return std::exchange(spare, std::move(object));
  }

  std::shared_ptr<Past> before;
  std::function<Object()> make;
  Change change;
  Choices choices{};
  std::optional<Instant> now;
  bool hides_fences = fences_hidden();
  std::mutex mutex;
  /// An object that is in this very state and is not in use. Going on from it, and not from the
  /// start, keeps the cost of a run in proportion to its length.
  Object spare;
};

Replayable::Replayable(std::function<Object()> make)
    : past_(std::make_shared<Past>()), object_(make()) {
  past_->make = std::move(make);
}

Replayable::Replayable(const Replayable& other) : past_(other.past_) {
  CounterAbstraction abstraction;
  const AbstractionScope scope{abstraction};
  std::vector<const Past*> missing;
  for (Past* past = past_.get(); !(object_ = past->swap_spare({})); past = past->before.get()) {
    if (!past->before) {
      const HandlerScope unheard{{}};
      const HandlerTime no_clock{std::nullopt};
      abstraction.hides_fences = past->hides_fences;
      object_ = past->make();
      break;
    }
    missing.push_back(past);
  }
  for (auto past = missing.rbegin(); past != missing.rend(); ++past) {
    const HandlerScope unheard{(*past)->choices};
    const HandlerTime then{(*past)->now};
    abstraction.hides_fences = (*past)->hides_fences;
    (*past)->change(object_.get());
  }
}

Replayable::~Replayable() {
  if (intact_) past_->swap_spare(std::move(object_));
}

void Replayable::change(const std::function<void(void*)>& run, Change again) {
  intact_ = false;
  run(object_.get());
  auto next = std::make_shared<Past>();
  next->before = std::exchange(past_, next);
  next->change = std::move(again);
  if (active_handler != nullptr) next->choices = active_handler->choices;
  if (handler_time) next->now = ringcheck::now();
  intact_ = true;
}

}  // namespace ringcheck::detail
