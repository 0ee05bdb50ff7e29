#pragma once

#include "common/nvidia/driver.h"

namespace infini::cuda {

// The context that the CUDA runtime and PyTorch use for a device. Retained on first use and never released.
Context primaryContext(int ordinal);

// Makes a context current for a scope, and leaves the caller's as it was.
class ScopedContext {
public:
    explicit ScopedContext(Context context) : api_(driver()) {
        Context current = nullptr;
        // At exit the driver may be gone; the call that follows then reports it, or tolerates it.
        if (api_.ctxGetCurrent(&current) != kSuccess || current == context) return;
        check(api_.ctxPushCurrent(context), "make the device current");
        pushed_ = true;
    }
    ~ScopedContext() {
        Context ours = nullptr;
        if (pushed_) api_.ctxPopCurrent(&ours);
    }
    ScopedContext(const ScopedContext &) = delete;
    ScopedContext &operator=(const ScopedContext &) = delete;

    const Driver *operator->() const { return &api_; }

private:
    const Driver &api_;
    bool pushed_ = false;
};

// Lets the thread load code and allocate without invalidating a graph capture that is under way in the process.
class RelaxedCapture {
public:
    RelaxedCapture() : api_(driver()) { api_.exchangeCaptureMode(&mode_); }
    ~RelaxedCapture() { api_.exchangeCaptureMode(&mode_); }
    RelaxedCapture(const RelaxedCapture &) = delete;
    RelaxedCapture &operator=(const RelaxedCapture &) = delete;

private:
    const Driver &api_;
    int mode_ = kCaptureRelaxed;
};

} // namespace infini::cuda
