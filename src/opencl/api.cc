#include "api.h"

#include <dlfcn.h>

namespace infini::opencl {
namespace {

Api openLoader() {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw Failure(INFINI_STATUS_DEVICE_NOT_FOUND, dlerror());
    const auto find = [&](const char *name) {
        if (void *address = dlsym(library, name)) return address;
        throw Failure(INFINI_STATUS_DEVICE_NOT_FOUND, fmt::format("libOpenCL.so.1 has no {}; need OpenCL 2.0", name));
    };
#define INFINI_OPENCL_FIND(name) reinterpret_cast<decltype(Api::name)>(find("cl" #name)),
    return {INFINI_OPENCL_FUNCTIONS(INFINI_OPENCL_FIND)};
#undef INFINI_OPENCL_FIND
}

} // namespace

const Api &cl() {
    static const Api api = openLoader();
    return api;
}

void check(cl_int code, const char *function) {
    if (code == CL_SUCCESS) return;
    const bool isExhausted =
        code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY;
    throw Failure(INFINI_STATUS_INTERNAL_ERROR, fmt::format("{} failed with OpenCL error {}{}", function, code,
                                                            isExhausted ? ": out of memory or resources" : ""));
}

} // namespace infini::opencl
