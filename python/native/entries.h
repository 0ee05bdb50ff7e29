// Every C operator behind one calling convention. The build lists them from the headers.
#pragma once

#include "library.h"

namespace infini::python {

// A parameter's C type, as far as its value is concerned.
enum class Slot : uint8_t {
    kLayout,
    kLayouts,
    kOutput,
    kInput,
    kInputs,
    kFloat,
    kInteger,
    kFloats,
    kIntegers,
    kSizes,
    kText,
    kValueType
};

union Value {
    const void *pointer;
    double real;
    int64_t integer;
};

struct Parameter {
    Slot slot;
    int64_t least = 0, most = 0; // Of an integer.
};

struct Workspace {
    void *memory;
    size_t size;
};

struct Entry {
    const char *name;
    const char *createDeclaration, *runDeclaration; // The parameter lists, as the header has them.
    // Without the handle, the descriptor, the workspace and the stream.
    std::vector<Parameter> createParameters, runParameters;

    infiniStatus_t (*create)(infiniopHandle_t, InfiniopDescriptor **, const Value *);
    infiniStatus_t (*workspaceSize)(InfiniopDescriptor *, size_t *); // Null if it takes none.
    infiniStatus_t (*run)(InfiniopDescriptor *, Workspace, const Value *, void *stream);
    infiniStatus_t (*destroy)(InfiniopDescriptor *);

    static std::span<const Entry> all();
    static const Entry &named(std::string_view name);
};

// Converts a number, or throws with the operator's name.
Value scalarFor(const Entry &entry, const Parameter &parameter, nb::handle number);

} // namespace infini::python
