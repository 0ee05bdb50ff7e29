// Ranges on a profiler's timeline.
#pragma once

namespace infini::nvidia {

struct Nvtx {
    int (*push)(const char *name) = nullptr;
    int (*pop)() = nullptr;
};

// Null unless a profiler is attached to the process.
const Nvtx *findNvtx();

class NvtxRange {
public:
    NvtxRange(const Nvtx *nvtx, const char *name) : nvtx_(nvtx) {
        if (nvtx_ != nullptr) nvtx_->push(name);
    }
    ~NvtxRange() {
        if (nvtx_ != nullptr) nvtx_->pop();
    }
    NvtxRange(const NvtxRange &) = delete;
    NvtxRange &operator=(const NvtxRange &) = delete;

private:
    const Nvtx *nvtx_;
};

} // namespace infini::nvidia
