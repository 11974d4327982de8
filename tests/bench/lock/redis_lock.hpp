#pragma once

#include <hiredis/hiredis.h>
#include <memory>

#include "tests/lock/programs.hpp"

// The peer that the lock is measured against.

namespace ringcheck::run {

/// The single-server recipe in Redis's manual. It retries at once, which is its fastest.
class RedisLock {
 public:
  RedisLock(std::size_t id, const ReservedPort& port)
      : id_(static_cast<int>(id)), server_(redisConnect("127.0.0.1", port.number()), redisFree) {}

  void lock(const char* name = "lock") {
    while (type_of(redisCommand(server_.get(), "SET %s %d NX PX 1000", name, id_)) ==
           REDIS_REPLY_NIL) {
    }
  }
  void unlock(const char* name = "lock") {
    type_of(redisCommand(
        server_.get(), "EVAL %s 1 %s %d",
        "if redis.call('get', KEYS[1]) == ARGV[1] then redis.call('del', KEYS[1]) end", name, id_));
  }

 private:
  static int type_of(void* raw) {
    const std::unique_ptr<void, void (*)(void*)> reply{raw, freeReplyObject};
    const int type = reply ? static_cast<redisReply*>(raw)->type : REDIS_REPLY_ERROR;
    if (type == REDIS_REPLY_ERROR) throw std::runtime_error("a Redis command has failed");
    return type;
  }

  int id_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> server_;
};

}  // namespace ringcheck::run
