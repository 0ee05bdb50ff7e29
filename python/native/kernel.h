// A user's kernel on one GPU, with the types of its parameters.
#pragma once

#include "array.h"

namespace infini::python {

struct KernelSource {
    std::string text;
    std::vector<std::string> options;
    std::vector<std::pair<std::string, std::string>> headers;
    std::string name;
};

class Kernel {
public:
    explicit Kernel(KernelSource source);

    // `stream` is None for that of the first array, or else a stream's address. It is compiled on first use.
    void launch(nb::handle grid, nb::handle block, nb::handle arguments, size_t sharedBytes, nb::handle cluster,
                nb::handle stream, int device);
    size_t attribute(int which, int device);
    // Into the disk cache.
    void compileFor(const std::string &architecture) const;

private:
    struct Parameter {
        infiniopArgumentKind_t kind;
        const Dtype *dtype; // Null for a struct, or a pointer to one or to void.
        size_t bytes;
    };

    struct Loaded {
        std::shared_ptr<InfiniopKernel> kernel;
        std::vector<Parameter> parameters;
    };

    std::shared_ptr<InfiniopModule> compile(infiniopHandle_t handle) const;
    std::shared_ptr<const Loaded> loadedOn(int device);
    [[noreturn]] void refuse(size_t index, const std::string &reason) const;
    uint64_t bitsOf(size_t index, const Dtype &dtype, nb::handle number) const;

    KernelSource source_;
    std::vector<std::shared_ptr<const Loaded>> loaded_; // By device.
};

} // namespace infini::python
