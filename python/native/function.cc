#include "function.h"

#include "hazards.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <memory_resource>
#include <optional>

namespace infini::python {

struct Function::Plan : Routine {
    using Routine::Routine;

    std::vector<std::pair<int, nb::object>> allocators; // For the outputs that were None; each takes the first input.
    std::vector<int> written;                           // The caller's arrays.
    Hazards hazards;
    nb::object finish;             // None, or what turns new outputs into the caller's kind.
    nb::object workspaceAllocator; // On a GPU.
    bool isLong = false;
};

class Function::Call {
public:
    Call(const Function &function, std::span<PyObject *const> arguments)
        : arguments(arguments), arrays(arguments.size(), &memory_), key(&memory_) {
        key.reserve(512);
        // The inputs come first, because the first array decides the stream and the kind of the result.
        for (size_t i = function.outputs_; i < arguments.size() + function.outputs_; ++i) {
            const size_t position = i % arguments.size();
            add(position, position >= arguments.size() - function.runScalars_);
        }
        if (first == nullptr)
            throw nb::type_error("need an array of PyTorch, NumPy, CuPy or another library with DLPack");
        append(site.place);
        append(first->kind);
    }

    // As the planner takes them: a tuple for each array, and None for anything else.
    nb::list describe() const {
        nb::list described;
        for (const Array &array : arrays) {
            if (array.kind == nullptr) {
                described.append(nb::none());
                continue;
            }
            nb::list shape;
            nb::list strides;
            for (size_t d = 0; d < array.shape.size(); ++d) {
                shape.append(array.shape[d]);
                if (array.strides != nullptr) strides.append(array.strides[d]);
            }
            described.append(nb::make_tuple(array.dtype->name, shape, strides));
        }
        return described;
    }

private:
    std::array<std::byte, 4096> buffer_;
    std::pmr::monotonic_buffer_resource memory_{buffer_.data(), buffer_.size()};

public:
    const std::span<PyObject *const> arguments;
    std::pmr::vector<Array> arrays; // By position; those of other arguments have no kind.
    const Array *first = nullptr;
    Site site;
    std::pmr::string key; // All that a plan may depend on.

private:
    template <class T> void append(const T &value) {
        const auto bytes = std::as_bytes(std::span(&value, 1));
        key.append(reinterpret_cast<const char *>(bytes.data()), bytes.size());
    }

    void add(size_t position, bool isRunScalar) {
        const nb::handle argument = arguments[position];
        const Kind *kind = argument.is_none() ? nullptr : Kind::of(argument);
        if (kind == nullptr) return isRunScalar ? append(argument.type().ptr()) : addSetting(argument);
        const Array &array = arrays[position] = site.import(argument, *kind);
        if (first == nullptr) first = &array;
        append(array.dtype);
        append(2 * array.shape.size() + (array.strides != nullptr ? 1 : 0));
        key.append(reinterpret_cast<const char *>(array.shape.data()), array.shape.size_bytes());
        if (array.strides != nullptr)
            key.append(reinterpret_cast<const char *>(array.strides), array.shape.size_bytes());
    }

    void addSetting(nb::handle setting) {
        if (PyTuple_Check(setting.ptr()) == 0 && PyList_Check(setting.ptr()) == 0) return addSingleSetting(setting);
        append(setting.type().ptr());
        append(nb::len(setting));
        for (const nb::handle item : setting) addSingleSetting(item);
    }

    void addSingleSetting(nb::handle setting) {
        append(setting.type().ptr());
        if (setting.is_none()) return;
        if (PyUnicode_Check(setting.ptr()) != 0) {
            key.append(nb::cast<const char *>(setting)).push_back('\0');
        } else if (Kind::of(setting) == nullptr && PyIndex_Check(setting.ptr()) != 0) {
            append(integerOf("a setting", setting));
        } else if (Kind::of(setting) == nullptr && nb::hasattr(setting, "__float__")) {
            append(realOf(setting));
        } else {
            throw nb::type_error((std::string("an argument is a ") + nb::inst_name(setting).c_str() +
                                  "; need an array with DLPack, or a number")
                                     .c_str());
        }
    }
};

std::shared_ptr<const Function::Plan> Function::planFor(const Call &call) {
    if (const auto found = byKey_.find(call.key); found != byKey_.end()) {
        recent_.splice(recent_.begin(), recent_, found->second);
        return found->second->second;
    }
    nb::list arguments;
    for (PyObject *argument : call.arguments) arguments.append(nb::handle(argument));
    const nb::object adapter = call.first->kind->adapter;
    const nb::object built =
        planner_(adapter, call.site.place.name(), arguments, call.describe(), call.first - call.arrays.data());

    const auto plan = std::make_shared<Plan>(built, call.site.place);
    for (const Step &step : plan->steps) {
        for (const Address &tensor : step.tensors) {
            const bool isCallers =
                tensor.base >= 0 && tensor.base < std::ssize(call.arrays) && call.arrays[tensor.base].kind != nullptr;
            if (isCallers && tensor.isWritten && std::ranges::count(plan->written, tensor.base) == 0)
                plan->written.push_back(tensor.base);
        }
    }
    for (const auto [position, allocator] : nb::cast<nb::dict>(built.attr("allocators")))
        plan->allocators.emplace_back(nb::cast<int>(position), nb::borrow(allocator));
    plan->hazards = Hazards(plan->steps, call.arrays);
    plan->finish = adapter.attr("finish");
    if (!call.site.place.isCpu() && plan->workspaceBytes > 0)
        plan->workspaceAllocator =
            adapter.attr("allocator")(nb::make_tuple(plan->workspaceBytes), "uint8", call.site.place.name(), false);
    plan->isLong = call.site.place.isCpu() && nb::cast<bool>(built.attr("is_long"));

    // Planning released the GIL, so another thread may have added the same key.
    if (byKey_.contains(call.key)) return plan;
    recent_.emplace_front(std::string(call.key), plan);
    byKey_[recent_.front().first] = recent_.begin();
    if (recent_.size() > kMostPlans) {
        byKey_.erase(recent_.back().first);
        recent_.pop_back();
    }
    return plan;
}

nb::object Function::call(std::span<PyObject *const> arguments) {
    if (arguments.empty() || arguments.size() > kMostArguments || arguments.size() < outputs_ + runScalars_)
        throw nb::type_error("the number of arguments is wrong");
    Call call(*this, arguments);
    const std::shared_ptr<const Plan> plan = planFor(call);
    for (const int position : plan->written) requireWritable(call.arrays[position]);
    plan->hazards.check(call.arrays);

    Routine::Bases bases{};
    for (size_t i = 0; i < arguments.size(); ++i) bases[i] = call.arrays[i].data;
    // The arrays' own library allocates, so that the memory follows its streams and its graph capture.
    const auto allocate = [&](const nb::object &allocator, size_t base) {
        nb::object made = allocator(call.first->object);
        bases[base] = call.site.importNew(made);
        return made;
    };
    std::pmr::vector<nb::object> results(call.arrays.get_allocator());
    for (size_t i = 0; i < outputs_; ++i) results.push_back(nb::borrow(arguments[i]));
    for (const auto &[position, allocator] : plan->allocators) results.at(position) = allocate(allocator, position);
    const nb::object deviceWorkspace =
        plan->workspaceAllocator.is_valid() ? allocate(plan->workspaceAllocator, arguments.size()) : nb::object();

    std::pmr::vector<StepArguments> gathered(plan->steps.size(), call.arrays.get_allocator());
    constexpr size_t kMostKept = size_t{64} << 20;
    HostScratch scratch;
    void *workspace = call.site.place.isCpu() && plan->workspaceBytes > 0
                          ? scratch.take(plan->workspaceBytes, kMostKept)
                          : bases[arguments.size()];
    for (size_t i = 0; i < gathered.size(); ++i) plan->steps[i].gather(gathered[i], arguments);
    {
        std::optional<nb::gil_scoped_release> released;
        if (plan->isLong) released.emplace();
        plan->run(gathered.data(), bases, workspace, call.site.stream);
    }

    for (const int position : plan->written) noteWritten(call.arrays[position]);
    for (const auto &allocated : plan->allocators) {
        if (!plan->finish.is_none())
            results[allocated.first] = plan->finish(results[allocated.first], call.first->object);
    }
    if (results.size() < 2) return results.empty() ? nb::none() : results[0];
    nb::list all;
    for (const nb::object &result : results) all.append(result);
    return nb::tuple(all);
}

} // namespace infini::python
