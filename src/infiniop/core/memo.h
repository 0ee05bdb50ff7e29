#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

namespace infini {

// Remembers the results of an expensive function for all threads. Each is computed once, outside the map's lock.
// When full it starts over; users of the forgotten values keep them alive.
template <class Key, class Value> class Memo {
public:
    explicit Memo(size_t capacity) : capacity_(capacity) {}

    // If `compute` throws, the next caller tries again.
    template <class Compute> std::shared_ptr<const Value> get(const Key &key, const Compute &compute) {
        const std::shared_ptr<Slot> slot = slotOf(key);
        const std::lock_guard lock(slot->mutex);
        if (!slot->ready) slot->value = compute();
        slot->ready = true;
        return slot->value;
    }

    // Null unless the value is ready. Never waits for a computation.
    std::shared_ptr<const Value> find(const Key &key) {
        const std::lock_guard lock(mutex_);
        const auto found = slots_.find(key);
        return found != slots_.end() && found->second->ready ? found->second->value : nullptr;
    }

private:
    struct Slot {
        std::mutex mutex;
        std::atomic<bool> ready = false;
        std::shared_ptr<const Value> value;
    };

    std::shared_ptr<Slot> slotOf(const Key &key) {
        const std::lock_guard lock(mutex_);
        if (const auto found = slots_.find(key); found != slots_.end()) return found->second;
        if (slots_.size() >= capacity_) slots_.clear();
        return slots_.emplace(key, std::make_shared<Slot>()).first->second;
    }

    const size_t capacity_;
    std::mutex mutex_;
    std::map<Key, std::shared_ptr<Slot>> slots_;
};

} // namespace infini
