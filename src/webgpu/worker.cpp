#include "webgpu/worker.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

namespace lanework::webgpu {

struct Worker::State {
  static inline thread_local const State* served = nullptr;

  uint32_t most_threads = 1;
  std::mutex mutex;
  std::condition_variable has_news;
  std::condition_variable has_finished;
  std::deque<std::function<void()>> tasks;
  uint64_t posted = 0;
  std::set<uint64_t> unfinished;  ///< The sequence numbers of the queued and running tasks.
  uint32_t threads = 0;
  bool is_gone = false;

  void serve() {
    served = this;
    std::unique_lock lock(mutex);
    while (true) {
      has_news.wait(lock, [&] { return is_gone || !tasks.empty(); });
      if (tasks.empty()) return;
      const uint64_t number = posted - tasks.size();
      std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      unfinished.erase(number);
      has_finished.notify_all();
    }
  }
};

Worker::Worker(uint32_t most_threads) : state_(std::make_shared<State>()) {
  state_->most_threads = most_threads;
}

Worker::~Worker() {
  const std::lock_guard lock(state_->mutex);
  state_->is_gone = true;
  state_->has_news.notify_all();
}

void Worker::post(std::function<void()> task) {
  std::unique_lock lock(state_->mutex);
  if (state_->threads <= state_->unfinished.size() && state_->threads < state_->most_threads) {
    std::thread([state = state_] { state->serve(); }).detach();
    ++state_->threads;
  }
  state_->tasks.push_back(std::move(task));
  state_->unfinished.insert(state_->posted++);
  lock.unlock();
  state_->has_news.notify_one();
}

bool Worker::is_idle() const {
  const std::lock_guard lock(state_->mutex);
  return state_->unfinished.empty();
}

void Worker::wait_for_posted() const {
  if (State::served == state_.get()) return;
  std::unique_lock lock(state_->mutex);
  const uint64_t next = state_->posted;
  state_->has_finished.wait(
      lock, [&] { return state_->unfinished.empty() || *state_->unfinished.begin() >= next; });
}

}  // namespace lanework::webgpu
