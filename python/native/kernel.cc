#include "kernel.h"

#include "plain.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace infini::python {
namespace {

constexpr size_t kMostParameters = 32;

bool isWritten(infiniopArgumentKind_t kind) {
    return kind == INFINIOP_ARGUMENT_WRITABLE_TENSOR || kind == INFINIOP_ARGUMENT_WRITABLE_VIEW;
}

void readExtents(size_t (&extents)[3], const char *name, nb::handle given) {
    std::ranges::fill(extents, 1);
    const bool isSequence = PyTuple_Check(given.ptr()) != 0 || PyList_Check(given.ptr()) != 0;
    const size_t count = isSequence ? nb::len(given) : 1;
    for (size_t d = 0; d < count; ++d) {
        if (d >= 3 || !nb::try_cast(isSequence ? nb::object(given[d]) : nb::borrow(given), extents[d])) {
            throw nb::type_error((std::string(name) + " must be one to three whole numbers, none negative").c_str());
        }
    }
}

} // namespace

Kernel::Kernel(KernelSource source) : source_(std::move(source)) {
    requireNoNul("the source", source_.text);
    requireNoNul("the name", source_.name);
    for (const std::string &option : source_.options) requireNoNul("an option", option);
    for (const auto &[name, text] : source_.headers) {
        requireNoNul("a header's name", name);
        requireNoNul(name, text);
    }
}

std::shared_ptr<InfiniopModule> Kernel::compile(infiniopHandle_t handle) const {
    std::vector<const char *> options;
    std::vector<infiniopSourceHeader_t> headers;
    for (const std::string &option : source_.options) options.push_back(option.c_str());
    for (const auto &[file, text] : source_.headers) headers.push_back({file.c_str(), text.c_str()});
    const char *name = source_.name.c_str();
    const infiniopModuleSource_t source{.text = source_.text.c_str(),
                                        .options = options.data(),
                                        .num_options = options.size(),
                                        .headers = headers.data(),
                                        .num_headers = headers.size(),
                                        .name_expressions = &name,
                                        .num_name_expressions = 1};
    const nb::gil_scoped_release released;
    infiniopModule_t module = nullptr;
    check(infiniopCreateModuleFromSource(handle, &module, &source));
    return {module, infiniopDestroyModule};
}

void Kernel::compileFor(const std::string &architecture) const { compile(makeOfflineHandle(architecture).get()); }

std::shared_ptr<const Kernel::Loaded> Kernel::loadedOn(int device) {
    if (device >= 0 && device < std::ssize(loaded_) && loaded_[device]) return loaded_[device];
    const auto module = compile(handleOf({INFINI_DEVICE_NVIDIA, device}));
    infiniopKernel_t kernel = nullptr;
    check(infiniopCreateKernel(module.get(), &kernel, source_.name.c_str()));
    Loaded loaded{{kernel, infiniopDestroyKernel}};
    size_t count = 0;
    check(infiniopGetKernelAttribute(kernel, INFINIOP_KERNEL_PARAMETERS, &count));
    if (count > kMostParameters)
        throw Failure{INFINI_STATUS_BAD_PARAM, source_.name + " has more than 32 parameters; put some in a struct"};
    for (size_t i = 0; i < count; ++i) {
        Parameter &parameter = loaded.parameters.emplace_back();
        infiniDtype_t dtype{};
        check(infiniopGetKernelParameterSize(kernel, i, &parameter.bytes));
        check(infiniopGetKernelParameterType(kernel, i, &parameter.kind, &dtype));
        if (dtype != INFINI_DTYPE_INVALID) parameter.dtype = &*std::ranges::find(Dtype::all(), dtype, &Dtype::value);
    }
    loaded_.resize(std::max<size_t>(loaded_.size(), device + 1));
    if (!loaded_[device]) loaded_[device] = std::make_shared<Loaded>(std::move(loaded));
    return loaded_[device];
}

void Kernel::refuse(size_t index, const std::string &reason) const {
    throw nb::type_error(("argument " + std::to_string(index) + " of " + source_.name + " " + reason).c_str());
}

uint64_t Kernel::bitsOf(size_t index, const Dtype &dtype, nb::handle number) const {
    const std::string_view name = dtype.name;
    const auto mismatch = [&] {
        refuse(index, std::string("is ") + nb::repr(number).c_str() + ", which " + dtype.name + " cannot hold");
    };
    if (name.find("float") != std::string_view::npos) {
        double real = 0;
        if (!nb::try_cast(number, real)) mismatch();
        if (dtype.bytes() == 8) return std::bit_cast<uint64_t>(real);
        if (dtype.bytes() == 4 && std::isinf(static_cast<float>(real)) == std::isinf(real))
            return std::bit_cast<uint32_t>(static_cast<float>(real));
        const nb::object bits =
            dtype.bytes() == 2 ? nb::module_::import_("infiniop._raw").attr("half_bits")(dtype.name, real) : nb::none();
        if (bits.is_none()) mismatch();
        return nb::cast<uint64_t>(bits);
    }
    if (PyIndex_Check(number.ptr()) == 0) mismatch();
    const nb::int_ whole(number);
    const int bits = name == "bool" ? 1 : dtype.dlpack.bits;
    if (name.starts_with("int")) {
        int64_t value = 0;
        if (!nb::try_cast(whole, value) || (value >> (bits - 1) != 0 && value >> (bits - 1) != -1)) mismatch();
        return value;
    }
    uint64_t value = 0;
    if (!nb::try_cast(whole, value) || value >> (bits - 1) > 1) mismatch();
    return value;
}

void Kernel::launch(nb::handle grid, nb::handle block, nb::handle arguments, size_t sharedBytes, nb::handle cluster,
                    nb::handle stream, int device) {
    infiniopLaunchConfig_t config{.shared_bytes = sharedBytes};
    readExtents(config.grid, "grid", grid);
    readExtents(config.block, "block", block);
    if (!cluster.is_none()) readExtents(config.cluster, "cluster", cluster);

    const nb::tuple given(arguments);
    std::vector<Array> arrays(given.size());
    Site site;
    if (!stream.is_none()) {
        const uintptr_t address = PyIndex_Check(stream.ptr()) != 0 ? PyLong_AsSize_t(nb::int_(stream).ptr()) : SIZE_MAX;
        PyErr_Clear();
        if (address == SIZE_MAX)
            throw nb::type_error("stream must be a stream's address, such as PyTorch's cuda_stream");
        site.useStream(std::bit_cast<void *>(address));
    }
    for (size_t i = 0; i < given.size(); ++i) {
        if (const Kind *kind = Kind::of(given[i])) arrays[i] = site.import(given[i], *kind);
    }
    if (site.isKnown() && site.place.isCpu())
        throw Failure{INFINI_STATUS_BAD_PARAM, "the arrays of " + source_.name + " are in CPU memory"};
    const std::shared_ptr<const Loaded> loaded = loadedOn(site.isKnown() ? site.place.id : device);
    if (given.size() != loaded->parameters.size()) {
        throw nb::type_error((source_.name + " takes " + std::to_string(loaded->parameters.size()) +
                              " arguments, not " + std::to_string(given.size()))
                                 .c_str());
    }

    infiniopKernelArgument_t passed[kMostParameters];
    uint64_t numbers[kMostParameters];
    std::vector<Layout> layouts;
    for (size_t i = 0; i < given.size(); ++i) {
        const Parameter &parameter = loaded->parameters[i];
        const Array &array = arrays[i];
        const nb::handle argument = given[i];
        const bool isPointer =
            parameter.kind == INFINIOP_ARGUMENT_TENSOR || parameter.kind == INFINIOP_ARGUMENT_WRITABLE_TENSOR;
        passed[i] = {INFINIOP_ARGUMENT_VALUE, &numbers[i], parameter.bytes};
        if (isPointer && argument.is_none()) {
            numbers[i] = 0;
        } else if ((parameter.kind == INFINIOP_ARGUMENT_VALUE) != (array.kind == nullptr)) {
            refuse(i, array.kind == nullptr ? "must be an array" : "is an array, but the parameter is no pointer");
        } else if (array.kind != nullptr) {
            if (parameter.dtype != nullptr && parameter.dtype != array.dtype)
                refuse(i, std::string("is ") + array.dtype->name + "; need " + parameter.dtype->name);
            if (isWritten(parameter.kind)) requireWritable(array);
            layouts.push_back(makeLayout(*array.dtype, array.shape, array.strides));
            passed[i] = {parameter.kind, array.data, 0, layouts.back().get()};
        } else if (parameter.dtype != nullptr) {
            const nb::object plain = plainValue(argument);
            numbers[i] = bitsOf(i, *parameter.dtype, plain.is_valid() ? plain : argument);
        } else {
            if (PyBytes_Check(argument.ptr()) == 0)
                refuse(i, "is of a type that needs bytes, such as struct.pack gives");
            passed[i] = {INFINIOP_ARGUMENT_VALUE, PyBytes_AsString(argument.ptr()), nb::len(argument)};
        }
    }
    check(infiniopLaunchKernel(loaded->kernel.get(), &config, passed, given.size(), site.stream));
    for (size_t i = 0; i < given.size(); ++i) {
        if (arrays[i].kind != nullptr && isWritten(loaded->parameters[i].kind)) noteWritten(arrays[i]);
    }
}

size_t Kernel::attribute(int which, int device) {
    size_t value = 0;
    check(infiniopGetKernelAttribute(loadedOn(device)->kernel.get(), static_cast<infiniopKernelAttribute_t>(which),
                                     &value));
    return value;
}

} // namespace infini::python
