#include <deque>
#include <iostream>
#include <thread>
#include <vector>

#include <ringcheck/lock.hpp>

#include "suzuki_kasami.hpp"

int main() {
  const ringcheck::Model<SuzukiKasami> protocol{"suzuki-kasami"};
  const ringcheck::MemoryNetwork network{3};
  std::deque<ringcheck::Lock> members;
  for (std::size_t id = 0; id < 3; ++id) {
    members.emplace_back(protocol, network.transport(id),
                         ringcheck::LockOptions{.state_dir = "state"});
  }

  int count = 0;  // Nothing but the lock guards it.
  std::vector<std::thread> threads;
  threads.reserve(members.size());
  for (ringcheck::Lock& member : members) {
    threads.emplace_back([&] {
      for (int turn = 0; turn < 100; ++turn) {
        const ringcheck::Guard guard = member.acquire();
        const int seen = count;
        std::this_thread::yield();
        count = seen + 1;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::cout << "counted to " << count << '\n';
}
