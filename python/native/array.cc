#include "array.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace infini::python {
namespace {

// Never destroyed, since that would happen after the interpreter has ended.
struct Names {
    nb::handle dlpack = PyUnicode_InternFromString("__dlpack__");
    nb::handle maxVersion = nb::make_tuple(nb::handle(PyUnicode_InternFromString("max_version"))).release();
    nb::handle stream = nb::make_tuple(nb::handle(PyUnicode_InternFromString("stream"))).release();
    nb::handle unordered = nb::int_(-1).release();
    nb::handle pointer = PyUnicode_InternFromString("ptr");
    nb::handle version = nb::make_tuple(1, 3).release();
};

const Names &names() {
    static const Names kNames;
    return kNames;
}

// A plug-in's device is DLPack's extension, with our type in the high half of its number.
constexpr int kTypeShift = 16;

std::pair<int32_t, int32_t> dlpackDeviceOf(Place place) {
    if (place.type <= INFINI_DEVICE_NVIDIA) return {place.isCpu() ? dlpack::kCpu : dlpack::kCuda, place.id};
    return {dlpack::kExtension, place.type << kTypeShift | place.id};
}

Place placeOf(int32_t type, int32_t id) {
    if (const int own = id >> kTypeShift; type == dlpack::kExtension && own > INFINI_DEVICE_NVIDIA && own < 128)
        return {static_cast<infiniDevice_t>(own), id & ((1 << kTypeShift) - 1)};
    if (type == dlpack::kCpu || type == dlpack::kCudaHost) return {};
    if (type == dlpack::kCuda || type == dlpack::kCudaManaged) return {INFINI_DEVICE_NVIDIA, id};
    throw Failure{INFINI_STATUS_DEVICE_TYPE_NOT_SUPPORTED, "an array is on DLPack's device type " +
                                                               std::to_string(type) +
                                                               "; need the CPU, an NVIDIA GPU or a DeviceArray"};
}

const dlpack::Exchange *exchangeOf(nb::handle type) {
    constexpr const char *kName = "dlpack_exchange_api";
    const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
    if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
    const auto *exchange = static_cast<const dlpack::Exchange *>(PyCapsule_GetPointer(capsule.ptr(), kName));
    while (exchange != nullptr && exchange->version.major != 1) exchange = exchange->previous;
    return exchange != nullptr && exchange->borrow != nullptr ? exchange : nullptr;
}

// NumPy's arrays are asked directly; the adapter takes over where that fails.
nb::object capsuleOf(const Array &array, nb::handle stream) {
    if (array.kind->isHostOnly) {
        PyObject *arguments[] = {array.object.ptr(), names().version.ptr()};
        if (PyObject *capsule = PyObject_VectorcallMethod(names().dlpack.ptr(), arguments, 1, names().maxVersion.ptr()))
            return nb::steal(capsule);
        PyErr_Clear();
    }
    return array.kind->adapter.attr("export")(array.object, stream);
}

dlpack::Tensor openCapsule(Array &array) {
    if (PyCapsule_IsValid(array.capsule.ptr(), "dltensor") != 0)
        return static_cast<const dlpack::Managed *>(PyCapsule_GetPointer(array.capsule.ptr(), "dltensor"))->tensor;
    const auto *managed =
        static_cast<const dlpack::ManagedVersioned *>(PyCapsule_GetPointer(array.capsule.ptr(), "dltensor_versioned"));
    if (managed == nullptr) throw nb::python_error();
    if (managed->version.major != 1)
        throw Failure{INFINI_STATUS_BAD_PARAM,
                      "an array has DLPack version " + std::to_string(managed->version.major) + "; need 1"};
    array.readOnly = (managed->flags & (dlpack::kReadOnly | dlpack::kCopied)) != 0;
    return managed->tensor;
}

} // namespace

const Kind *Kind::of(nb::handle object) {
    static auto &kinds = *new std::unordered_map<PyObject *, Kind>(); // Guarded by the GIL.
    const nb::handle type = object.type();
    auto found = kinds.find(type.ptr());
    if (found == kinds.end()) {
        Kind kind{nb::borrow(type), nb::module_::import_("infiniop._arrays").attr("adapter_for")(type)};
        if (!kind.adapter.is_none()) {
            kind.exchange = exchangeOf(type);
            kind.streamOn = kind.adapter.attr("stream_on");
            kind.check = kind.adapter.attr("check");
            kind.isAlwaysChecked = nb::cast<bool>(kind.adapter.attr("is_always_checked"));
            if (nb::cast<bool>(kind.adapter.attr("is_torch"))) kind.torch.emplace(kind.adapter);
            kind.isHostOnly = nb::cast<bool>(kind.adapter.attr("is_host_only"));
        }
        found = kinds.emplace(type.ptr(), std::move(kind)).first;
    }
    return found->second.adapter.is_none() ? nullptr : &found->second;
}

int64_t Array::elements() const { return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>()); }

bool Array::isDense() const {
    int64_t stride = 1;
    for (size_t d = shape.size(); d-- > 0 && strides != nullptr; stride *= shape[d]) {
        if (shape[d] > 1 && strides[d] != stride) return false;
    }
    return true;
}

void Site::settle(Place found) {
    if (isKnown_ && found != place)
        throw Failure{INFINI_STATUS_BAD_PARAM, "one array is on " + place.name() + " and another on " + found.name()};
    place = found;
    isKnown_ = true;
}

// Borrowing orders nothing, so on a GPU it serves only the library whose stream we are on.
bool Site::borrow(Array &array, dlpack::Tensor &tensor) {
    const dlpack::Exchange *exchange = array.kind->exchange;
    if (exchange == nullptr) return false;
    if (exchange->borrow(array.object.ptr(), &tensor) != 0) throw nb::python_error();
    settle(placeOf(tensor.deviceType, tensor.deviceId));
    if (!place.isCpu() && !std::exchange(hasStream_, true)) {
        if (exchange->currentStream(tensor.deviceType, tensor.deviceId, &stream) != 0) throw nb::python_error();
        streamOwner_ = exchange;
    }
    return place.isCpu() || streamOwner_ == exchange;
}

// The same for a library that has no Exchange, but tells us its stream.
bool Site::requestUnordered(Array &array, dlpack::Tensor &tensor) {
    const Kind &kind = *array.kind;
    if (kind.streamOn.is_none() || (hasStream_ && streamOwner_ != &kind)) return false;
    PyObject *arguments[] = {array.object.ptr(), names().unordered.ptr()};
    array.capsule = nb::steal(PyObject_VectorcallMethod(names().dlpack.ptr(), arguments, 1, names().stream.ptr()));
    if (!array.capsule.is_valid()) throw nb::python_error();
    tensor = openCapsule(array);
    settle(placeOf(tensor.deviceType, tensor.deviceId));
    if (!std::exchange(hasStream_, true)) {
        stream = PyLong_AsVoidPtr(kind.streamOn(tensor.deviceId).attr(names().pointer).ptr());
        streamOwner_ = &kind;
    }
    return true;
}

void Site::request(Array &array, dlpack::Tensor &tensor) {
    const auto [type, id] = array.kind->isHostOnly
                                ? std::pair(dlpack::kCpu, 0)
                                : nb::cast<std::pair<int32_t, int32_t>>(array.object.attr("__dlpack_device__")());
    settle(placeOf(type, id));
    if (!place.isCpu() && !std::exchange(hasStream_, true))
        stream = PyLong_AsVoidPtr(array.kind->adapter.attr("stream")(array.object).ptr());
    constexpr uintptr_t kLegacyStream = 1;
    array.capsule = capsuleOf(
        array, place.isCpu() ? nb::none()
                             : nb::object(nb::int_(std::max(reinterpret_cast<uintptr_t>(stream), kLegacyStream))));
    tensor = openCapsule(array);
}

Array Site::view(nb::handle object, const Kind &kind) {
    Array array{object, &kind};
    dlpack::Tensor tensor{};
    if (!borrow(array, tensor) && !requestUnordered(array, tensor)) request(array, tensor);
    if (tensor.rank < 0 || (tensor.rank > 0 && tensor.shape == nullptr))
        throw Failure{INFINI_STATUS_BAD_TENSOR_SHAPE, "an array has no valid shape"};
    array.data = tensor.data != nullptr ? static_cast<char *>(tensor.data) + tensor.byteOffset : nullptr;
    array.dtype = &Dtype::of(tensor.type);
    array.shape = {tensor.shape, static_cast<size_t>(tensor.rank)};
    array.strides = tensor.strides;
    return array;
}

Array Site::import(nb::handle object, const Kind &kind) {
    if (kind.torch && !isInTorchMode_) isInTorchMode_ = kind.torch->isInMode();
    if (kind.isAlwaysChecked || (kind.torch && (*isInTorchMode_ || kind.torch->isFlagged(object)))) kind.check(object);
    try {
        Array array = view(object, kind);
        const bool mayBeConjugated = array.dtype->dlpack.code == dlpack::kComplex;
        if (kind.torch && (mayBeConjugated || kind.torch->lacksMemory(object, array.data, array.dtype->bytes())))
            kind.check(object);
        return array;
    } catch (const nb::python_error &) {
        kind.check(object); // It names the cause better than the export does.
        throw;
    }
}

Array Site::importGuarded(nb::handle object, const Kind &kind) {
    if (!kind.torch || kind.isAlwaysChecked || isInTorchMode_.value_or(true)) return import(object, kind);
    Array array = view(object, kind);
    if (kind.torch->lacksMemory(object, array.data, array.dtype->bytes())) kind.check(object);
    return array;
}

void *Site::importNew(nb::handle object) {
    const Kind &kind = *Kind::of(object);
    return (kind.isAlwaysChecked ? import(object, kind) : view(object, kind)).data;
}

void requireWritable(const Array &array) {
    if (array.readOnly) throw Failure{INFINI_STATUS_BAD_PARAM, "an output is read-only"};
}

void noteWritten(const Array &array) {
    if (array.kind->torch) array.kind->torch->noteWritten(array.object);
}

nb::object makeEmpty(const std::vector<size_t> &shape, const std::string &dtypeName, const std::string &device) {
    struct Memory {
        ~Memory() try {
            onDevice(place, [&] { infinirtFree(data); });
        } catch (...) {
            return;
        }
        Place place;
        void *data = nullptr;
    };
    const Dtype &dtype = Dtype::named(dtypeName);
    makeLayout(dtype, {reinterpret_cast<const int64_t *>(shape.data()), shape.size()}, nullptr); // Checks the size.
    const size_t bytes =
        std::accumulate(shape.begin(), shape.end(), static_cast<size_t>(dtype.bytes()), std::multiplies<>());
    const Place place = Place::named(device);
    auto *memory = new Memory{place};
    const nb::capsule owner(memory, [](void *owned) noexcept { delete static_cast<Memory *>(owned); });
    onDevice(place, [&] { check(infinirtMalloc(&memory->data, std::max<size_t>(bytes, 1))); });
    const nb::dlpack::dtype type{dtype.dlpack.code, dtype.dlpack.bits, 1};
    return nb::ndarray<nb::array_api>(memory->data, shape.size(), shape.data(), owner, nullptr, type,
                                      dlpackDeviceOf(place).first, dlpackDeviceOf(place).second)
        .cast();
}

} // namespace infini::python
