#include "infiniop/devices/jit/threads.h"

#include "common/environment.h"
#include "infiniop/core/quota.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <fstream>
#include <thread>

namespace infini::jit {
namespace {

using namespace std::chrono_literals;

thread_local bool inBackground = false;
std::atomic<bool> exiting = false;

int usableCores() {
    static const std::optional<int> quota = readCpuQuota("/proc/self/cgroup", "/sys/fs/cgroup");
    cpu_set_t allowed;
    const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    return std::min(cores, quota.value_or(cores));
}

constexpr const char *kThreadsVariable = "INFINI_BACKGROUND_THREADS";

int64_t backgroundThreads() {
    constexpr int kMost = 12; // A compilation takes about 100 MB.
    const int cores = usableCores();
    return environmentCount(kThreadsVariable, std::min(cores <= 4 ? cores / 2 : cores * 3 / 4, kMost));
}

// A low priority would not do in place of this: a create or an exit that waits for such a thread would starve with it.
bool hasIdleCore() {
    double average = 0;
    int runnable = 0; // The caller is one of them.
    std::ifstream("/proc/loadavg") >> average >> average >> average >> runnable;
    return runnable <= sysconf(_SC_NPROCESSORS_ONLN);
}

void attempt(const Task &task) noexcept {
    try {
        task();
    } catch (...) { // NOLINT(bugprone-empty-catch): see the header
    }
}

// The new thread takes no signals, which are the host program's. It is not joinable if the system has none to give.
template <class Body> std::thread startThread(const Body &body) noexcept {
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    std::thread thread;
    try {
        thread = std::thread(body);
    } catch (...) { // NOLINT(bugprone-empty-catch)
    }
    pthread_sigmask(SIG_SETMASK, &former, nullptr);
    return thread;
}

// Its threads end when the queue is empty.
class Background {
public:
    static Background &instance() {
        static const int registered = [] {
            current = new Background;
            return pthread_atfork([] { current.load()->pause(); }, [] { current.load()->resume(); },
                                  [] { current = new Background; });
        }();
        static_cast<void>(registered);
        return *current;
    }

    static void stopAtExit() {
        Background *self = current;
        if (exiting.exchange(true) || self == nullptr) return;
        std::unique_lock lock(self->mutex_);
        self->queue_.clear();
        self->changed_.notify_all();
        self->awaitTasks(lock);
    }

    // For an exit() from another thread than the first. Handlers run in reverse, and a compiler registers its own
    // destructors as it goes, so ours must keep ahead of them.
    static void renewExitHandler() {
        if (!exiting) static_cast<void>(std::atexit(stopAtExit));
    }

    void add(std::span<const Task> tasks) {
        const int64_t mostThreads = backgroundThreads();
        const std::lock_guard lock(mutex_);
        yields_ = environment(kThreadsVariable).empty();
        if (exiting) return;
        renewExitHandler();
        queue_.insert(queue_.end(), tasks.begin(), tasks.end());
        for (; threads_ < std::min<int64_t>(mostThreads, running_ + std::ssize(queue_)); ++threads_) {
            std::thread thread = startThread([this] { work(); });
            if (!thread.joinable()) break;
            thread.detach();
        }
    }

private:
    void work() {
        pthread_setname_np(pthread_self(), "infiniop-jit");
        inBackground = true;
        std::unique_lock lock(mutex_);
        while (!queue_.empty()) {
            if (forks_ > 0 || (yields_ && !hasIdleCore())) {
                changed_.wait_for(lock, 100ms);
                continue;
            }
            const Task task = std::move(queue_.front());
            queue_.pop_front();
            ++running_;
            lock.unlock();
            attempt(task);
            renewExitHandler();
            lock.lock();
            --running_;
            changed_.notify_all();
        }
        --threads_;
    }

    // Not for ever: before glibc 2.36, a library that a task loads may itself wait for a fork to end.
    void awaitTasks(std::unique_lock<std::mutex> &lock) {
        changed_.wait_for(lock, 20s, [&] { return running_ == 0; });
    }

    void pause() {
        std::unique_lock lock(mutex_);
        ++forks_;
        awaitTasks(lock);
    }

    void resume() {
        const std::lock_guard lock(mutex_);
        --forks_;
        changed_.notify_all();
    }

    // The child of a fork has none of the threads, and leaves their state behind.
    static inline std::atomic<Background *> current = nullptr;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Task> queue_;
    int threads_ = 0, running_ = 0, forks_ = 0;
    bool yields_ = true;
};

// exit() destroys its thread's objects before it calls any handler, even one that the compiler registers later.
[[gnu::constructor]] void watchForExit() {
    struct Watch {
        ~Watch() { Background::stopAtExit(); }
    };
    if (syscall(SYS_gettid) == getpid()) thread_local const Watch watch;
}

} // namespace

void runInParallel(std::span<const Task> tasks) {
    std::atomic<size_t> next = 0;
    const auto work = [&] {
        for (size_t i = 0; (i = next++) < tasks.size();) attempt(tasks[i]);
    };
    std::vector<std::thread> others(tasks.size() > 1 ? std::min<size_t>(tasks.size(), usableCores()) - 1 : 0);
    for (std::thread &thread : others) thread = startThread(work);
    work();
    for (std::thread &thread : others) {
        if (thread.joinable()) thread.join();
    }
}

bool hasBackground() { return backgroundThreads() > 0; }

void runInBackground(std::span<const Task> tasks) {
    if (!tasks.empty()) Background::instance().add(tasks);
}

bool isInBackground() { return inBackground; }

bool pollForExit() {
    using Clock = std::chrono::steady_clock;
    thread_local Clock::time_point renewed;
    if (const Clock::time_point now = Clock::now(); now > renewed + 2ms) {
        Background::renewExitHandler();
        renewed = now;
    }
    return exiting;
}

} // namespace infini::jit
