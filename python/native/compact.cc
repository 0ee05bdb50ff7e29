#include "compact.h"

#include "array.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

namespace infini::python {
namespace {

Array importArray(Site &site, nb::handle object) {
    const Kind *kind = Kind::of(object);
    if (kind == nullptr) throw nb::type_error("need an array of PyTorch, NumPy, CuPy or another library with DLPack");
    return site.import(object, *kind);
}

Layout broadcastLayout(const Array &array, const std::vector<int64_t> &shape) {
    std::vector<int64_t> strides(shape.size());
    int64_t dense = 1;
    for (size_t d = array.shape.size(); d-- > 0; dense *= array.shape[d]) {
        if (array.shape[d] != 1)
            strides[shape.size() - array.shape.size() + d] = array.strides != nullptr ? array.strides[d] : dense;
    }
    return makeLayout(*array.dtype, shape, strides.data());
}

// What the C interface returned, which is ours to release.
struct Found {
    ~Found() try {
        isOnHost ? ::operator delete[](data) : onDevice(place, [&] { infinirtFree(data); });
    } catch (...) {
        return;
    }
    Place place;
    bool isOnHost;
    void *data = nullptr;
    size_t count = 0;
};

} // namespace

nb::object compact(nb::handle input, nb::handle mask) {
    const bool masks = !mask.is_none();
    Site site;
    const Array source = importArray(site, input);
    const Array flags = masks ? importArray(site, mask) : source;
    const auto extentsOf = [](const Array &array) { return std::vector(array.shape.begin(), array.shape.end()); };
    const auto shape = nb::cast<std::vector<int64_t>>(
        nb::module_::import_("infiniop._views").attr("broadcast_shapes")(extentsOf(source), extentsOf(flags)));
    const Layout sourceLayout = broadcastLayout(source, shape);
    const Layout flagsLayout = broadcastLayout(flags, shape);
    const auto allocate = [&](const nb::tuple &extents, const char *dtype) {
        return source.kind->adapter.attr("allocator")(extents, dtype, site.place.name(), false)(input);
    };

    const auto createOn = [&](infiniopHandle_t handle) {
        InfiniopDescriptor *made = nullptr;
        check(masks ? infiniopCreateMaskedSelectDescriptor(handle, &made, sourceLayout.get(), flagsLayout.get())
                    : infiniopCreateArgwhereDescriptor(handle, &made, sourceLayout.get()));
        return std::shared_ptr<InfiniopDescriptor>(made, masks ? infiniopDestroyMaskedSelectDescriptor
                                                               : infiniopDestroyArgwhereDescriptor);
    };
    const auto descriptor = createOn(handleOf(site.place));
    InfiniopDescriptor *created = descriptor.get();
    if (warmedHandle != nullptr) createOn(warmedHandle);
    size_t size = 0;
    check((masks ? infiniopGetMaskedSelectWorkspaceSize : infiniopGetArgwhereWorkspaceSize)(created, &size));
    const nb::object scratch = allocate(nb::make_tuple(size), "uint8");
    void *workspace = importArray(site, scratch).data;

    Found found{site.place, !masks || site.place.isCpu()};
    {
        const nb::gil_scoped_release released;
        check(masks ? infiniopMaskedSelect(created, workspace, size, source.data, static_cast<const bool *>(flags.data),
                                           &found.data, &found.count, site.stream)
                    : infiniopArgwhere(created, workspace, size, &found.data, &found.count, source.data, site.stream));
    }

    // The result moves into memory of the input's own library, on the input's device.
    const nb::object result = masks ? allocate(nb::make_tuple(found.count), source.dtype->name)
                                    : allocate(nb::make_tuple(found.count, shape.size()), "int64");
    const Array target = importArray(site, result);
    if (const size_t bytes = target.elements() * target.dtype->bytes(); bytes > 0 && site.place.isCpu()) {
        std::memcpy(target.data, found.data, bytes);
    } else if (bytes > 0) {
        onDevice(site.place, [&] {
            check(infinirtMemcpy(target.data, found.data, bytes, masks ? INFINIRT_MEMCPY_D2D : INFINIRT_MEMCPY_H2D));
            check(infinirtStreamSynchronize(nullptr));
        });
    }
    const nb::object finish = source.kind->adapter.attr("finish");
    return finish.is_none() ? result : finish(result, input);
}

} // namespace infini::python
