#include "program.h"

namespace infini::opencl {
namespace {

// Empty if the driver gives none.
std::vector<unsigned char> binaryOf(cl_program program) {
    size_t size = 0;
    if (cl().GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS) return {};
    std::vector<unsigned char> binary(size);
    unsigned char *start = binary.data();
    if (cl().GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, &start, nullptr) != CL_SUCCESS) return {};
    return binary;
}

} // namespace

Table::Table(const Device &device, std::vector<int64_t> words)
    : buffer_(CL_CREATE(CreateBuffer, device.context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                        words.size() * sizeof(int64_t), words.data())) {}

// NULL if the driver no longer takes the binary.
Owned<cl_program> Program::loaded(const void *binary, size_t size, const std::string &options) const {
    const Traits &traits = device_.traits;
    const auto *bytes = static_cast<const unsigned char *>(binary);
    Owned<cl_program> program(
        cl().CreateProgramWithBinary(device_.context(), 1, &traits.id, &size, &bytes, nullptr, nullptr));
    if (program && cl().BuildProgram(program.get(), 1, &traits.id, options.c_str(), nullptr, nullptr) != CL_SUCCESS)
        program.reset();
    return program;
}

Owned<cl_program> Program::compiled(const Source &source, const char *name) const {
    const Traits &traits = device_.traits;
    const char *text = source.text.c_str();
    Owned<cl_program> program(CL_CREATE(CreateProgramWithSource, device_.context(), 1, &text, nullptr));
    const cl_int code = cl().BuildProgram(program.get(), 1, &traits.id, source.options.c_str(), nullptr, nullptr);
    if (code == CL_SUCCESS) return program;
    throw Failure(INFINI_STATUS_INTERNAL_ERROR,
                  fmt::format("the driver cannot build the kernel {} (OpenCL error {}): {:.4000}", name, code,
                              queriedText(cl().GetProgramBuildInfo, program.get(), traits.id, CL_PROGRAM_BUILD_LOG)));
}

void Program::build(const Source &source, const char *name, int group, const infiniopKernelCache_t &cache) {
    const std::lock_guard lock(mutex_);
    if (program_) return;
    const std::string key = device_.traits.compiler + source.options + source.text;
    struct Search {
        const Program *self;
        const std::string &options;
        Owned<cl_program> program;
    } search{this, source.options, nullptr};
    const auto take = [](void *context, const void *binary, size_t size) {
        auto &search = *static_cast<Search *>(context);
        search.program = search.self->loaded(binary, size, search.options);
    };
    cache.find(key.data(), key.size(), take, &search);
    if (!search.program) {
        search.program = compiled(source, name);
        const std::vector<unsigned char> binary = binaryOf(search.program.get());
        if (!binary.empty()) cache.store(key.data(), key.size(), binary.data(), binary.size());
    }
    group_ = group;
    name_ = name;
    kernels_[0].reset(CL_CREATE(CreateKernel, search.program.get(), name));
    program_ = std::move(search.program);
}

void Program::begin(uint64_t nulls) {
    Owned<cl_kernel> &kernel = kernels_[nulls];
    if (!kernel) kernel.reset(CL_CREATE(CreateKernel, program_.get(), name_));
    kernel_ = kernel.get();
    next_ = 0;
}

void Program::passBytes(const void *bytes, size_t size) { CL_CALL(SetKernelArg, kernel_, next_++, size, bytes); }

void Program::passPointer(const void *pointer) {
    if (pointer == nullptr) return passBytes(nullptr, sizeof(void *));
    CL_CALL(SetKernelArgSVMPointer, kernel_, next_++, pointer);
}

void Program::pass(const Table &table) {
    cl_mem buffer = table.buffer();
    passBytes(&buffer, sizeof(void *));
}

void Program::pass(std::span<void *const> pointers) {
    for (const void *pointer : pointers) passPointer(pointer);
}

void Program::pass(AllMemory) {
    const std::vector<void *> starts = device_.allocations();
    CL_CALL(SetKernelExecInfo, kernel_, CL_KERNEL_EXEC_INFO_SVM_PTRS, starts.size() * sizeof(void *), starts.data());
}

void Program::enqueue(const Stream &stream, int64_t items) {
    const size_t local = group_, global = (items + local - 1) / local * local;
    CL_CALL(EnqueueNDRangeKernel, stream.queue(), kernel_, 1, nullptr, &global, &local, 0, nullptr, nullptr);
}

} // namespace infini::opencl
