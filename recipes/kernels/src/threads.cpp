#include "kernels/threads.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>

#include "kernels/cpu.h"
#include "parallel.h"

namespace kernels {
namespace {

constexpr unsigned max_threads = 256;
std::atomic<unsigned> requested_threads{0};

// 0 unless the variable holds a positive number. OpenMP allows a list, such as "4,2".
unsigned threads_from(const char* variable) {
    const char* text = std::getenv(variable);
    if (!text) return 0;
    char* end = nullptr;
    const long count = std::strtol(text, &end, 10);
    if (count < 1 || (*end != '\0' && *end != ',')) return 0;
    return static_cast<unsigned>(std::min<long>(count, max_threads));
}

unsigned default_threads() {
    if (unsigned count = threads_from("KERNELS_NUM_THREADS")) return count;
    if (unsigned count = threads_from("OMP_NUM_THREADS")) return count;
    return usable_cpus();
}

// The caller works too, so one thread needs no workers at all.
class ThreadPool {
public:
    ~ThreadPool() {
        {
            std::lock_guard lock(state_);
            stopping_ = true;
        }
        work_ready_.notify_all();
        for (std::size_t i = 0; i < started_; ++i) workers_[i].join();
    }

    void run(RangeTask task, std::size_t parts) {
        std::lock_guard one_task_at_a_time(turn_);
        start_workers(parts - 1);
        std::unique_lock lock(state_);
        task_ = task;
        parts_ = unclaimed_ = unfinished_ = parts;
        work_ready_.notify_all();
        while (unclaimed_ > 0) run_one_part(lock);
        work_done_.wait(lock, [this] { return unfinished_ == 0; });
    }

private:
    void start_workers(std::size_t count) {
        try {
            for (; started_ < count; ++started_) workers_[started_] = std::thread([this] { work(); });
        } catch (const std::system_error&) {
            // The system allows no more threads. Those that exist take the remaining parts.
        }
    }

    void work() {
        std::unique_lock lock(state_);
        while (true) {
            work_ready_.wait(lock, [this] { return stopping_ || unclaimed_ > 0; });
            if (stopping_) return;
            run_one_part(lock);
        }
    }

    void run_one_part(std::unique_lock<std::mutex>& lock) {
        const std::size_t part = --unclaimed_;
        const auto start_of = [this](std::size_t index) {
            return task_.count / parts_ * index + std::min(index, task_.count % parts_);
        };
        lock.unlock();
        task_.call(task_.context, start_of(part), start_of(part + 1));
        lock.lock();
        if (--unfinished_ == 0) work_done_.notify_one();
    }

    std::mutex turn_, state_;
    std::condition_variable work_ready_, work_done_;
    std::thread workers_[max_threads - 1];
    RangeTask task_{};
    std::size_t started_ = 0, parts_ = 0, unclaimed_ = 0, unfinished_ = 0;
    bool stopping_ = false;
};

}  // namespace

unsigned num_threads() {
    static const unsigned fallback = default_threads();
    const unsigned requested = requested_threads;
    return std::min(requested ? requested : fallback, max_threads);
}

void set_num_threads(unsigned count) { requested_threads = count; }

void run_in_pool(RangeTask task) {
    const std::size_t parts = std::min<std::size_t>(num_threads(), task.count);
    if (parts <= 1) return task.call(task.context, 0, task.count);
    static ThreadPool pool;
    pool.run(task, parts);
}

}  // namespace kernels
