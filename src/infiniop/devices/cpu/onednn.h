// What the users of oneDNN share, in its versions 2.6 and 3. Only for files that are built with INFINI_WITH_ONEDNN.
#pragma once

#include "common/dtype.h"
#include "common/immortal.h"

#include <omp.h>
#include <oneapi/dnnl/dnnl.hpp>

namespace infini::onednn {

using Type = dnnl::memory::data_type;

// For F32 and BF16.
inline Type typeOf(Dtype dtype) { return dtype == kBF16 ? Type::bf16 : Type::f32; }

inline const dnnl::engine &engine() {
    static const auto &instance = immortal<dnnl::engine>(dnnl::engine::kind::cpu, 0);
    return instance;
}

inline dnnl::memory memoryAt(const dnnl::memory::desc &layout, const void *data) {
    return {layout, engine(), const_cast<void *>(data)};
}

// With scratch memory from the caller, so that threads can share the primitive.
inline dnnl::primitive_attr shareable() {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    return attributes;
}

inline bool isOptimised(const dnnl::primitive_desc &chosen) {
    return chosen && !std::string_view(chosen.impl_info_str()).starts_with("ref");
}

// oneDNN sizes its teams by OpenMP's setting, which knows nothing of a CPU quota. It divides the work when it plans, so
// OpenMP must not choose a smaller team.
class ScopedThreads {
public:
    explicit ScopedThreads(int threads) {
        omp_set_num_threads(threads);
        omp_set_dynamic(0);
    }
    ~ScopedThreads() {
        omp_set_num_threads(previous_);
        omp_set_dynamic(wasDynamic_);
    }
    ScopedThreads(const ScopedThreads &) = delete;
    ScopedThreads &operator=(const ScopedThreads &) = delete;

private:
    int previous_ = omp_get_max_threads();
    int wasDynamic_ = omp_get_dynamic();
};

} // namespace infini::onednn
