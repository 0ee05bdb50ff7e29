#include "common/faults.h"
#include "common/immortal.h"
#include "infinirt/plugin/plugins.h"

#include <algorithm>
#include <cstring>

namespace infini::rt {
namespace {

class PluginRuntime final : public Runtime {
public:
    explicit PluginRuntime(const Plugin &plugin) : plugin_(plugin), table_(plugin.table) {}

    int deviceCount() const override { return std::clamp(table_.count_devices(), 0, Plugin::kMostDevices); }

    void select(int id) const override {
        if (id >= 0 && id < Plugin::kMostDevices && isOpen_[id]) return;
        REQUIRE(id >= 0 && id < deviceCount(), kDeviceNotFound, "there is no {} device {}; there are {}", table_.type,
                id, deviceCount());
        const char *description = nullptr;
        checkPlugin(table_.open_device(id, &description));
        isOpen_[id] = true;
    }

    MemoryInfo memoryInfo(int id) const override {
        select(id);
        MemoryInfo memory{};
        checkPlugin(table_.memory_info(id, &memory.free, &memory.total));
        return memory;
    }

    void synchronize() const override { waited(table_.synchronize(device())); }
    void pollFaults() const override { infini::pollFaults(&plugin_.faults[device()]); }

    infinirtStream_t createStream() const override { return made(table_.create_stream); }
    void destroyStream(infinirtStream_t stream) const override { checkPlugin(table_.destroy_stream(device(), stream)); }
    void synchronizeStream(infinirtStream_t stream) const override {
        waited(table_.synchronize_stream(device(), stream));
    }
    void waitForEvent(infinirtStream_t stream, infinirtEvent_t event) const override {
        checkPlugin(table_.wait_for_event(device(), stream, event));
    }

    infinirtEvent_t createEvent(uint32_t /*flags*/) const override { return made(table_.create_event); }
    void recordEvent(infinirtEvent_t event, infinirtStream_t stream) const override {
        checkPlugin(table_.record_event(event, stream));
    }
    bool isComplete(infinirtEvent_t event) const override {
        infinirtEventStatus_t status{};
        checkPlugin(table_.query_event(event, &status));
        return status == INFINIRT_EVENT_COMPLETE;
    }
    void synchronizeEvent(infinirtEvent_t event) const override { waited(table_.synchronize_event(event)); }
    void destroyEvent(infinirtEvent_t event) const override { checkPlugin(table_.destroy_event(event)); }
    float millisecondsBetween(infinirtEvent_t start, infinirtEvent_t end) const override {
        float milliseconds = 0;
        checkPlugin(table_.elapsed_time(&milliseconds, start, end));
        return milliseconds;
    }

    void *allocate(size_t bytes, Order /*order*/) const override {
        void *memory = nullptr;
        const infiniStatus_t status = table_.allocate(device(), &memory, bytes);
        REQUIRE(status == INFINI_STATUS_SUCCESS, status, "cannot allocate {} bytes: {}", bytes, infiniGetLastError());
        return memory;
    }
    void release(void *memory, Order order) const override {
        requireOwned(memory, 1);
        inOrder(order, [&](infinirtStream_t stream) { return table_.release(device(), memory, stream); });
    }
    void *allocateHost(size_t bytes) const override { return host().allocateHost(bytes); }
    void releaseHost(void *memory) const override {
        checkPlugin(table_.synchronize(device())); // A copy into it may be under way.
        host().releaseHost(memory);
    }

    // As in CUDA, the addresses decide the direction.
    void copy(void *dst, const void *src, size_t bytes, Order order) const override {
        const bool toDevice = table_.owns(dst) != 0;
        const bool fromDevice = table_.owns(src) != 0;
        if (toDevice) requireOwned(dst, bytes);
        if (fromDevice) requireOwned(src, bytes);
        inOrder(order, [&](infinirtStream_t stream) {
            if (toDevice || fromDevice) {
                const auto kind = !fromDevice ? INFINIRT_MEMCPY_H2D
                                  : toDevice  ? INFINIRT_MEMCPY_D2D
                                              : INFINIRT_MEMCPY_D2H;
                return table_.copy(device(), dst, src, bytes, kind, stream);
            }
            checkPlugin(table_.synchronize_stream(device(), stream));
            std::memmove(dst, src, bytes);
            return INFINI_STATUS_SUCCESS;
        });
        if (!order && !toDevice) pollFaults();
    }
    void fill(void *memory, unsigned char value, size_t bytes, Order order) const override {
        requireOwned(memory, bytes);
        inOrder(order, [&](infinirtStream_t stream) { return table_.fill(device(), memory, value, bytes, stream); });
    }

    const Graphs *graphs() const override { return nullptr; }

private:
    static const Runtime &host() { return *findService<Runtime>(toString(INFINI_DEVICE_CPU)); }

    // The current one, which may have failed to open.
    int device() const {
        select(currentDeviceId());
        return currentDeviceId();
    }

    void *made(infiniStatus_t (*create)(int, void **)) const {
        void *object = nullptr;
        checkPlugin(create(device(), &object));
        return object;
    }

    void waited(infiniStatus_t status) const {
        checkPlugin(status);
        pollFaults();
    }

    void requireOwned(const void *memory, size_t bytes) const {
        REQUIRE(table_.owns(memory) != 0 && table_.owns(static_cast<const char *>(memory) + bytes - 1) != 0, kBadParam,
                "the {} bytes at {} are not the device's", bytes, memory);
    }

    // The synchronous form comes after all the device's work, and is complete on return.
    template <class Enqueue> void inOrder(Order order, const Enqueue &enqueue) const {
        if (order) return checkPlugin(enqueue(*order));
        checkPlugin(table_.synchronize(device()));
        checkPlugin(enqueue(nullptr));
        checkPlugin(table_.synchronize_stream(device(), nullptr));
    }

    const Plugin &plugin_;
    const infiniopPlugin_t &table_;
    mutable std::array<std::atomic<bool>, Plugin::kMostDevices> isOpen_{};
};

} // namespace

const Runtime &makeRuntime(const Plugin &plugin) { return immortal<PluginRuntime>(plugin); }

} // namespace infini::rt
