// infiniop._core. Its types are in _core.pyi.
#include "compact.h"
#include "function.h"
#include "kernel.h"
#include "packed.h"
#include "plain.h"
#include "program.h"
#include "shutdown.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>

using namespace infini::python;

namespace {

void raiseFailure(const std::exception_ptr &exception, void * /*payload*/) {
    try {
        std::rethrow_exception(exception);
    } catch (const Failure &failure) {
        // A compiler's log may quote bytes that are not UTF-8.
        const nb::object message =
            nb::steal(PyUnicode_DecodeUTF8(failure.message.data(), std::ssize(failure.message), "replace"));
        const std::string status =
            std::string(infiniStatusString(failure.status)).substr(std::size("INFINI_STATUS_") - 1);
        const nb::object error = nb::module_::import_("infiniop._error").attr("Error")(message, status);
        PyErr_SetObject(error.type().ptr(), error.ptr());
    } catch (const nb::cast_error &) {
        PyErr_SetString(PyExc_TypeError,
                        "an argument is of the wrong type, or is a number that its C type cannot hold");
    }
}

nb::list operatorNames() {
    const infiniopOperatorInfo_t *const *operators = nullptr;
    size_t count = 0;
    check(infiniopListOperators(&operators, &count));
    nb::list names;
    for (const infiniopOperatorInfo_t *info : std::span(operators, count)) names.append(info->name);
    return names;
}

nb::list listParameters(const infiniopFunctionInfo_t &function) {
    nb::list listed;
    for (const infiniopParameterInfo_t &parameter : parametersOf(function))
        listed.append(nb::make_tuple(parameter.name, static_cast<int>(parameter.kind)));
    return listed;
}

nb::dict dtypeSizes() {
    nb::dict all;
    for (const Dtype &dtype : Dtype::all()) all[dtype.name] = dtype.bytes();
    return all;
}

// A call that starts with an instance of this type is handed to its trace(), and not run.
nb::handle tracedType;

// The limited API does not expose a tuple's own array.
nb::object callWith(Function &function, const nb::args &arguments) {
    std::array<PyObject *, Function::kMostArguments> items;
    const size_t count = arguments.size();
    if (count > items.size()) throw nb::type_error("the number of arguments is wrong");
    if (count > 0 && arguments[0].type().is(tracedType))
        return arguments[0].attr("trace")(function.planner(), arguments);
    std::vector<nb::object> converted;
    for (size_t i = 0; i < count; ++i) {
        items[i] = arguments[i].ptr();
        if (nb::object plain = plainValue(items[i]); plain.is_valid())
            items[i] = converted.emplace_back(std::move(plain)).ptr();
    }
    return function.call({items.data(), count});
}

// For a device, or an architecture such as "sm_90".
void validate(nb::handle step, const std::string &target) {
    if (!target.starts_with("sm_")) return static_cast<void>(Step(step, handleOf(Place::named(target))));
    static_cast<void>(Step(step, makeOfflineHandle(target).get()));
}

void upload(nb::handle target, const nb::bytes &bytes) {
    Site site;
    const Array array = site.import(target, *Kind::of(target));
    if (!array.isDense() || array.elements() * array.dtype->bytes() != static_cast<int64_t>(bytes.size()))
        throw nb::value_error("the sizes differ");
    onDevice(site.place, [&, source = bytes.data(), size = bytes.size()] {
        check(infinirtMemcpy(array.data, source, size, INFINIRT_MEMCPY_H2D));
    });
}

Array imported(Site &site, nb::handle object) {
    const Kind *kind = Kind::of(object);
    if (kind == nullptr) throw nb::type_error("need an array with DLPack");
    return site.import(object, *kind);
}

nb::tuple shapeAndDtype(nb::handle object) {
    Site site;
    const Array array = imported(site, object);
    return nb::make_tuple(std::vector<int64_t>(array.shape.begin(), array.shape.end()), array.dtype->name);
}

// Between dense arrays of one layout.
void transfer(nb::handle target, nb::handle source) {
    Site to;
    Site from;
    const Array dst = imported(to, target);
    const Array src = imported(from, source);
    if (!to.place.isCpu() && !from.place.isCpu())
        throw Failure{INFINI_STATUS_BAD_PARAM,
                      "a copy from " + from.place.name() + " to " + to.place.name() + " must go by the CPU"};
    onDevice(to.place.isCpu() ? from.place : to.place, [&] {
        check(infinirtDeviceSynchronize());
        check(infinirtMemcpy(dst.data, src.data, dst.elements() * dst.dtype->bytes(),
                             to.place.isCpu() ? INFINIRT_MEMCPY_D2H : INFINIRT_MEMCPY_H2D));
    });
}

} // namespace

NB_MODULE(_core, module) {
    nb::set_leak_warnings(false); // Functions and their plans live as long as the interpreter.
    nb::register_exception_translator(raiseFailure);
    awaitCallsAtExit();
    const nb::call_guard<ActiveCall> active; // For all that may release the GIL or run Python.

    nb::class_<Function>(module, "Function")
        .def(nb::init<nb::object, size_t, size_t>())
        .def("__call__", callWith, active)
        .def_prop_ro("plans", &Function::plans);
    nb::class_<Subroutine>(module, "Subroutine")
        .def(nb::init<nb::handle, const std::string &, const nb::tuple &, std::vector<int>>(), active);
    nb::class_<Binding>(module, "Binding")
        .def(nb::init<std::vector<Binding::Kind>, std::vector<Binding::Layout>, std::vector<nb::object>,
                      std::vector<size_t>>());
    nb::class_<Program>(module, "Program")
        .def("__init__",
             [](Program *program, std::vector<Program::Call> calls, std::vector<int> inputs, std::vector<int> outputs,
                const std::string &device, nb::object allocateBytes, std::vector<Branch> branches) {
                 new (program) Program{std::move(calls),     std::move(inputs),        std::move(outputs),
                                       Place::named(device), std::move(allocateBytes), std::move(branches)};
             })
        .def("__call__", &Program::run, active);
    nb::class_<Kernel>(module, "Kernel")
        .def("__init__",
             [](Kernel *kernel, std::string text, std::vector<std::string> options,
                std::vector<std::pair<std::string, std::string>> headers, std::string name) {
                 new (kernel) Kernel({std::move(text), std::move(options), std::move(headers), std::move(name)});
             })
        .def("__call__", &Kernel::launch, nb::arg("grid"), nb::arg("block"), nb::arg("args"), nb::arg("shared_mem") = 0,
             nb::kw_only(), nb::arg("cluster") = nb::none(), nb::arg("stream") = nb::none(), nb::arg("device") = 0,
             active)
        .def("_attribute", &Kernel::attribute, active)
        .def("_compile_for", &Kernel::compileFor, active);

    module.attr("__version__") =
        nb::str("{}.{}.{}").format(INFINIOP_VERSION_MAJOR, INFINIOP_VERSION_MINOR, INFINIOP_VERSION_PATCH);
    module.attr("DTYPE_SIZES") = dtypeSizes();
    module.def("trace_type", [](nb::object type) { tracedType = type.release(); });
    module.def("operator_names", operatorNames);
    module.def("parameters", [](const std::string &name) {
        const infiniopOperatorInfo_t &info = operatorNamed(name);
        return nb::make_tuple(listParameters(info.create), listParameters(info.run));
    });
    module.def("compact", compact, nb::arg(), nb::arg().none(), active);
    module.def("empty", makeEmpty);
    module.def("packed_layout", packedLayout, active);
    module.def("upload", upload, active);
    module.def("shape_and_dtype", shapeAndDtype, active);
    module.def("transfer", transfer, active);
    module.def("devices", Place::names);
    module.def("validate", validate, active);
    module.def("warm_for",
               [](const std::string &architecture) { warmedHandle = makeOfflineHandle(architecture).release(); });
    module.def("synchronize", [](const std::string &device) {
        onDevice(Place::named(device), [] { check(infinirtDeviceSynchronize()); });
    });
    module.def("poll_async_error", [](const std::string &device) {
        onDevice(Place::named(device), [] { check(infinirtPollAsyncError()); });
    });
    module.def("has_backend", [](const std::string &device, const std::string &name) {
        bool has = false;
        check(infiniopHasBackend(handleOf(Place::named(device)), name.c_str(), &has));
        return has;
    });
    module.def("describe", [](const std::string &device) {
        const char *description = nullptr;
        check(infiniopGetHandleDescription(handleOf(Place::named(device)), &description));
        return description;
    });
    module.def("gpu_count", [] {
        int count = 0;
        check(infinirtGetDeviceCount(INFINI_DEVICE_NVIDIA, &count));
        return count;
    });
}
