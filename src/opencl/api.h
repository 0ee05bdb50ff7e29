// The OpenCL loader, opened on first use, and the errors of this plug-in.
#pragma once

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <fmt/format.h>
#include <infiniop/plugin.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace infini::opencl {

// clang-format off
#define INFINI_OPENCL_FUNCTIONS(X) \
    X(GetPlatformIDs) X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo) X(CreateContext) \
    X(CreateCommandQueueWithProperties) X(ReleaseCommandQueue) X(Flush) X(Finish) X(SVMAlloc) X(SVMFree) \
    X(EnqueueSVMMemcpy) X(EnqueueSVMMemFill) X(CreateBuffer) X(ReleaseMemObject) X(EnqueueMarkerWithWaitList) \
    X(EnqueueBarrierWithWaitList) X(WaitForEvents) X(GetEventInfo) X(GetEventProfilingInfo) X(ReleaseEvent) \
    X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(GetProgramInfo) X(GetProgramBuildInfo) \
    X(ReleaseProgram) X(CreateKernel) X(ReleaseKernel) X(SetKernelArg) X(SetKernelArgSVMPointer) \
    X(SetKernelExecInfo) X(EnqueueNDRangeKernel)
// clang-format on

struct Api {
#define INFINI_OPENCL_MEMBER(name) decltype(&cl##name) name;
    INFINI_OPENCL_FUNCTIONS(INFINI_OPENCL_MEMBER)
#undef INFINI_OPENCL_MEMBER
};

// Throws if there is no loader of OpenCL 2.0 or later.
const Api &cl();

struct Failure : std::runtime_error {
    Failure(infiniStatus_t status, const std::string &message) : std::runtime_error(message), status(status) {}
    infiniStatus_t status;
};

void check(cl_int code, const char *function);
#define CL_CALL(name, ...) check(cl().name(__VA_ARGS__), "cl" #name)

struct Releaser {
    void operator()(cl_command_queue queue) const { cl().ReleaseCommandQueue(queue); }
    void operator()(cl_mem buffer) const { cl().ReleaseMemObject(buffer); }
    void operator()(cl_event event) const { cl().ReleaseEvent(event); }
    void operator()(cl_program program) const { cl().ReleaseProgram(program); }
    void operator()(cl_kernel kernel) const { cl().ReleaseKernel(kernel); }
};
template <class Handle> using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser>;

// For the functions that return an object, and their status through a last parameter.
template <class Function, class... Args> auto created(const char *name, Function function, Args... args) {
    cl_int code = CL_SUCCESS;
    const auto handle = function(args..., &code);
    check(code, name);
    return handle;
}
#define CL_CREATE(name, ...) created("cl" #name, cl().name, __VA_ARGS__)

// For the functions that give a property's size, and then its text.
template <class Function, class... Args> std::string queriedText(Function function, Args... args) {
    size_t size = 0;
    if (function(args..., 0, nullptr, &size) != CL_SUCCESS) return {};
    std::string text(size, '\0');
    function(args..., size, text.data(), nullptr);
    return text.substr(0, text.find('\0'));
}

inline const infiniopPluginHost_t *host = nullptr;

} // namespace infini::opencl
