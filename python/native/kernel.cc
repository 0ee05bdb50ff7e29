#include "kernel.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace infini::python {
namespace {

constexpr size_t kMostParameters = 32;
constexpr size_t kDtypes = INFINI_DTYPE_BF16 + 1;

// The driver knows the size of a kernel's parameters, but not their types. So the source gains a second kernel, whose
// parameters have sizes that spell the first one's types: 1 + kDtypes * passing + dtype.
constexpr const char *kProbe = R"(
struct __half;
struct __nv_bfloat16;
namespace infini { struct F16; struct BF16; }
namespace infiniop { template <class> struct Half; template <class, int> struct TensorView; }
namespace infiniop_probe {
template <class T> constexpr int dtype = 0;
#define INFINIOP_DTYPE(type, value) template <> constexpr int dtype<type> = value;
INFINIOP_DTYPE(bool, 2) INFINIOP_DTYPE(signed char, 3) INFINIOP_DTYPE(short, 4) INFINIOP_DTYPE(int, 5)
INFINIOP_DTYPE(long, 6) INFINIOP_DTYPE(long long, 6) INFINIOP_DTYPE(unsigned char, 7) INFINIOP_DTYPE(unsigned short, 8)
INFINIOP_DTYPE(unsigned, 9) INFINIOP_DTYPE(unsigned long, 10) INFINIOP_DTYPE(unsigned long long, 10)
INFINIOP_DTYPE(__half, 12) INFINIOP_DTYPE(infiniop::Half<infini::F16>, 12) INFINIOP_DTYPE(float, 13)
INFINIOP_DTYPE(double, 14) INFINIOP_DTYPE(__nv_bfloat16, 19) INFINIOP_DTYPE(infiniop::Half<infini::BF16>, 19)
template <class T> constexpr int code = dtype<T>;
template <class T> constexpr int code<const T *> = 20 + dtype<T>;
template <class T> constexpr int code<T *> = 40 + dtype<T>;
template <class T> constexpr int code<T *__restrict__> = code<T *>;
template <class T, int kRank> constexpr int code<infiniop::TensorView<const T, kRank>> = 60 + dtype<T>;
template <class T, int kRank> constexpr int code<infiniop::TensorView<T, kRank>> = 80 + dtype<T>;
template <class F, int kIndex> struct Spelling;
template <class... P, int kIndex> struct Spelling<void (*)(P...), kIndex> {
    static constexpr int kCodes[] = {code<P>..., 0};
    char bytes[1 + kCodes[kIndex < sizeof...(P) ? kIndex : sizeof...(P)]];
};
#define INFINIOP_4(i) Spelling<F, i>, Spelling<F, i + 1>, Spelling<F, i + 2>, Spelling<F, i + 3>
#define INFINIOP_16(i) INFINIOP_4(i), INFINIOP_4(i + 4), INFINIOP_4(i + 8), INFINIOP_4(i + 12)
template <class F> __global__ void spell(INFINIOP_16(0), INFINIOP_16(16)) {}
}
)";
static_assert(kDtypes == 20);

std::string probeOf(const std::string &kernel) { return "infiniop_probe::spell<decltype(&" + kernel + ")>"; }

std::shared_ptr<InfiniopKernel> find(InfiniopModule &module, const std::string &name) {
    infiniopKernel_t kernel = nullptr;
    check(infiniopCreateKernel(&module, &kernel, name.c_str()));
    return {kernel, infiniopDestroyKernel};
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

Kernel::Kernel(KernelSource source) : source_(std::move(source)) { source_.text += kProbe; }

std::shared_ptr<InfiniopModule> Kernel::compile(infiniopHandle_t handle) const {
    std::vector<const char *> options;
    std::vector<infiniopSourceHeader_t> headers;
    for (const std::string &option : source_.options) options.push_back(option.c_str());
    for (const auto &[name, text] : source_.headers) headers.push_back({name.c_str(), text.c_str()});
    const std::string probe = probeOf(source_.name);
    const char *names[] = {source_.name.c_str(), probe.c_str()};
    const infiniopModuleSource_t source{.text = source_.text.c_str(),
                                        .options = options.data(),
                                        .num_options = options.size(),
                                        .headers = headers.data(),
                                        .num_headers = headers.size(),
                                        .name_expressions = names,
                                        .num_name_expressions = 2};
    const nb::gil_scoped_release released;
    infiniopModule_t module = nullptr;
    check(infiniopCreateModuleFromSource(handle, &module, &source));
    return {module, infiniopDestroyModule};
}

void Kernel::compileFor(const std::string &architecture) const { compile(makeOfflineHandle(architecture).get()); }

std::shared_ptr<const Kernel::Loaded> Kernel::loadedOn(int device) {
    if (device >= 0 && device < std::ssize(loaded_) && loaded_[device]) return loaded_[device];
    const auto module = compile(handleOf({INFINI_DEVICE_NVIDIA, device}));
    const auto probe = find(*module, probeOf(source_.name));
    Loaded loaded{find(*module, source_.name)};
    size_t count = 0;
    check(infiniopGetKernelAttribute(loaded.kernel.get(), INFINIOP_KERNEL_PARAMETERS, &count));
    if (count > kMostParameters)
        throw Failure{INFINI_STATUS_BAD_PARAM, source_.name + " has more than 32 parameters; put some in a struct"};
    for (size_t i = 0; i < count; ++i) {
        size_t spelled = 0;
        size_t bytes = 0;
        check(infiniopGetKernelParameterSize(probe.get(), i, &spelled));
        check(infiniopGetKernelParameterSize(loaded.kernel.get(), i, &bytes));
        const auto dtype =
            std::ranges::find(Dtype::all(), static_cast<infiniDtype_t>((spelled - 1) % kDtypes), &Dtype::value);
        loaded.parameters.push_back(
            {static_cast<Passing>((spelled - 1) / kDtypes), dtype != Dtype::all().end() ? &*dtype : nullptr, bytes});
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
    if (!stream.is_none()) site.useStream(PyLong_AsVoidPtr(nb::int_(stream).ptr()));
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
        const bool isPointer = parameter.passing == Passing::kInput || parameter.passing == Passing::kOutput;
        passed[i] = {INFINIOP_ARGUMENT_VALUE, &numbers[i], parameter.bytes};
        if (isPointer && argument.is_none()) {
            numbers[i] = 0;
        } else if ((parameter.passing == Passing::kValue) != (array.kind == nullptr)) {
            refuse(i, array.kind == nullptr ? "must be an array" : "is an array, but the parameter is no pointer");
        } else if (array.kind != nullptr) {
            if (parameter.dtype != nullptr && parameter.dtype != array.dtype)
                refuse(i, std::string("is ") + array.dtype->name + "; need " + parameter.dtype->name);
            if (isWritten(parameter.passing)) requireWritable(array);
            layouts.push_back(makeLayout(*array.dtype, array.shape, array.strides));
            passed[i] = {static_cast<infiniopArgumentKind_t>(parameter.passing), array.data, 0, layouts.back().get()};
        } else if (parameter.dtype != nullptr) {
            numbers[i] = bitsOf(i, *parameter.dtype, argument);
        } else {
            if (PyBytes_Check(argument.ptr()) == 0)
                refuse(i, "is of a type that needs bytes, such as struct.pack gives");
            passed[i] = {INFINIOP_ARGUMENT_VALUE, PyBytes_AsString(argument.ptr()), nb::len(argument)};
        }
    }
    check(infiniopLaunchKernel(loaded->kernel.get(), &config, passed, given.size(), site.stream));
    for (size_t i = 0; i < given.size(); ++i) {
        if (arrays[i].kind != nullptr && isWritten(loaded->parameters[i].passing)) noteWritten(arrays[i]);
    }
}

size_t Kernel::attribute(int which, int device) {
    size_t value = 0;
    check(infiniopGetKernelAttribute(loadedOn(device)->kernel.get(), static_cast<infiniopKernelAttribute_t>(which),
                                     &value));
    return value;
}

} // namespace infini::python
