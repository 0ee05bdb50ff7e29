// Other libraries' arrays, seen through DLPack for the length of one call.
#pragma once

#include "library.h"
#include "torch_state.h"

#include <optional>

namespace infini::python {

// What is known about one Python type of array.
struct Kind {
    nb::object type;
    nb::object adapter; // From infiniop._arrays.
    const dlpack::Exchange *exchange = nullptr;
    nb::object streamOn; // From a GPU's number to the current stream, whose address is `ptr`; or None.
    nb::object check;    // Raises if an array has state that DLPack drops. It is too slow to call on every one.
    bool isAlwaysChecked = false;
    std::optional<TorchState> torch;
    bool isHostOnly = false;

    // Null unless the object is an array.
    static const Kind *of(nb::handle object);
};

struct Array {
    nb::handle object;
    const Kind *kind = nullptr;
    void *data = nullptr;
    const Dtype *dtype = nullptr;
    std::span<const int64_t> shape;
    const int64_t *strides = nullptr; // Null if dense.
    bool readOnly = false;
    nb::object capsule; // We never consume it, so it calls the producer's deleter itself.

    int64_t elements() const;
    bool isDense() const;
};

// The device and the stream of a call. They are those of its first array, with which the others must agree.
class Site {
public:
    // Before any import, in place of the first array's stream.
    void useStream(void *chosen) {
        stream = chosen;
        hasStream_ = true;
    }

    // The array's producer orders its earlier work before our stream.
    Array import(nb::handle object, const Kind &kind);
    // For a tensor whose flags Dynamo's guards have checked.
    Array importGuarded(nb::handle object, const Kind &kind);
    // The address of an array that our own allocator just made, and that so has no state to check.
    void *importNew(nb::handle object);
    bool isKnown() const { return isKnown_; }

    Place place;
    void *stream = nullptr;

private:
    Array view(nb::handle object, const Kind &kind);
    void settle(Place found);
    bool borrow(Array &array, dlpack::Tensor &tensor);
    bool requestUnordered(Array &array, dlpack::Tensor &tensor);
    void request(Array &array, dlpack::Tensor &tensor);

    bool isKnown_ = false;
    bool hasStream_ = false;
    std::optional<bool> isInTorchMode_;
    const void *streamOwner_ = nullptr; // An Exchange or a Kind.
};

// Throws unless an array can be written.
void requireWritable(const Array &array);
// Tells its library that it was.
void noteWritten(const Array &array);

// Memory of our own with DLPack's methods, for libraries that we cannot ask for any.
nb::object makeEmpty(const std::vector<size_t> &shape, const std::string &dtype, const std::string &device);

} // namespace infini::python
