#include "step.h"

#include "plain.h"
#include "settings.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

namespace infini::python {
namespace {

constexpr char kExpression[] = "Fused";

bool mayWrite(const infiniopParameterInfo_t &parameter) {
    if (parameter.tensor == nullptr) return parameter.kind == INFINIOP_PARAMETER_POINTER;
    return parameter.tensor->access == INFINIOP_ACCESS_WRITE || parameter.tensor->written_with != nullptr;
}

// Stores a number exactly, and returns the dtype that it then has.
infiniDtype_t storeNumber(Value &stored, nb::handle number) {
    if (PyIndex_Check(number.ptr()) != 0) {
        const nb::int_ whole(number);
        uint64_t large = 0;
        if (nb::try_cast(whole, stored.integer)) return INFINI_DTYPE_I64;
        if (nb::try_cast(whole, large)) return stored.integer = static_cast<int64_t>(large), INFINI_DTYPE_U64;
    }
    stored = realOf(number);
    return INFINI_DTYPE_F64;
}

} // namespace

Step::Step(nb::handle description, infiniopHandle_t handle) {
    std::vector<Layout> layouts;
    for (const nb::handle tensor : description.attr("tensors")) {
        layouts.push_back(layoutOfView(tensor));
        if (tensor.is_none()) {
            tensors.emplace_back();
            continue;
        }
        const Dtype &dtype = Dtype::named(nb::cast<std::string>(tensor.attr("dtype")));
        const auto shape = nb::cast<std::vector<int64_t>>(tensor.attr("shape"));
        const auto strides = nb::cast<std::vector<int64_t>>(tensor.attr("strides"));
        tensors.push_back({nb::cast<int>(tensor.attr("base")), nb::cast<int64_t>(tensor.attr("offset")) * dtype.bytes(),
                           Footprint(dtype.bytes(), shape, strides)});
    }
    if (tensors.size() > StepArguments::kMostValues) throw std::logic_error("a step has too many tensors");
    for (const nb::handle scalar : description.attr("run")) {
        scalars_.push_back(nb::hasattr(scalar, "position") ? Scalar{{}, nb::cast<int>(scalar.attr("position"))}
                                                           : Scalar{nb::borrow(scalar)});
    }
    const auto name = nb::cast<std::string>(description.attr("name"));
    if (name != kExpression) info_ = &operatorNamed(name);
    info_ != nullptr ? createOperator(description, layouts, handle) : createExpression(description, layouts, handle);
}

void Step::createOperator(nb::handle description, const std::vector<Layout> &layouts, infiniopHandle_t handle) {
    std::vector<Value> described;
    for (const nb::handle position : description.attr("described"))
        described.push_back({layouts.at(nb::cast<size_t>(position)).get()});
    for (const nb::handle position : description.attr("undescribed"))
        tensors.at(nb::cast<size_t>(position)).isDescribed = false;
    const Settings settings(*info_, std::move(described), nb::list(nb::handle(description.attr("create"))));
    // The last parameter may be an array of inputs.
    for (size_t i = 0; i < std::min(tensors.size(), info_->run.num_parameters); ++i)
        tensors[i].isWritten = mayWrite(info_->run.parameters[i]);

    const nb::gil_scoped_release released; // It may compile.
    InfiniopDescriptor *created = nullptr;
    check(infiniopCreateOperator(info_, handle, &created, settings.values()));
    descriptor_.reset(created, info_->destroy);
    if (info_->get_workspace_size != nullptr) check(info_->get_workspace_size(created, &workspaceBytes));
}

// Its scalars at create are the text, the number of outputs, and the names of the tensors and of the scalars.
void Step::createExpression(nb::handle description, const std::vector<Layout> &layouts, infiniopHandle_t handle) {
    const nb::object create = description.attr("create");
    const auto text = nb::cast<std::string>(create[0]);
    outputs_ = nb::cast<size_t>(create[1]);
    const auto names = nb::cast<std::vector<std::string>>(create[2]);
    std::vector<infiniopNamedTensor_t> named;
    std::vector<const char *> scalarNames;
    requireNoNul(kExpression, text);
    for (size_t i = 0; i < names.size(); ++i) {
        requireNoNul(kExpression, names[i]);
        if (i < layouts.size()) {
            named.push_back({names[i].c_str(), layouts[i].get()});
        } else {
            scalars_.at(scalarNames.size()).isInteger = names[i].ends_with(":i64");
            scalarNames.push_back(names[i].c_str());
        }
    }
    for (size_t i = 0; i < outputs_; ++i) tensors.at(i).isWritten = true;

    const nb::gil_scoped_release released;
    InfiniopDescriptor *created = nullptr;
    check(infiniopCreateFusedDescriptor(handle, &created, text.c_str(), named.data(), outputs_, named.data() + outputs_,
                                        named.size() - outputs_, scalarNames.data(), scalarNames.size()));
    descriptor_.reset(created, infiniopDestroyFusedDescriptor);
    check(infiniopGetFusedWorkspaceSize(created, &workspaceBytes));
}

void Step::gather(StepArguments &gathered, std::span<PyObject *const> arguments) const {
    size_t count = tensors.size();
    const auto numberOf = [&](const Scalar &scalar) {
        return scalar.position < 0 ? nb::handle(scalar.constant) : arguments[scalar.position];
    };
    if (info_ == nullptr) {
        for (const Scalar &scalar : scalars_)
            gathered.values[count++] =
                scalar.isInteger ? integerOf(kExpression, numberOf(scalar)) : realOf(numberOf(scalar));
        return;
    }
    const auto parameters = parametersOf(info_->run);
    for (const Scalar &scalar : scalars_) {
        if (count >= parameters.size()) throw std::logic_error("a step has too many scalars");
        const nb::handle number = numberOf(scalar);
        const infiniopParameterInfo_t &parameter = parameters[count];
        Value &value = gathered.values[count++];
        if (parameter.kind == INFINIOP_PARAMETER_CONST_POINTER) { // A value of any type, and then that type.
            value.pointer = &gathered.number;
            gathered.values[count++].integer = storeNumber(gathered.number, number);
        } else if (parameter.kind == INFINIOP_PARAMETER_NUMBER_ARRAY) {
            // A list of axes may be None, and its length follows it. That of other lists is the last scalar.
            const bool isAxes = parameter.dtype == INFINI_DTYPE_U64;
            const auto length =
                nb::cast<int64_t>(numberOf(isAxes ? scalars_.at(count - tensors.size()) : scalars_.back()));
            value.pointer =
                isAxes && number.is_none()
                    ? nullptr
                    : gathered.lists.emplace_back(arrayOf(info_->name, parameter.dtype, number, length)).data();
        } else {
            value = numberFor(info_->name, parameter, number);
        }
    }
    if (parameters.back().kind != INFINIOP_PARAMETER_POINTER_ARRAY && count != parameters.size())
        throw std::logic_error("a step has too few scalars");
}

infiniStatus_t Step::run(const StepArguments &gathered, void *const *bases, void *workspace, void *stream) const {
    void *pointers[StepArguments::kMostValues];
    for (size_t i = 0; i < tensors.size(); ++i) {
        void *base = tensors[i].base >= 0 ? bases[tensors[i].base] : nullptr;
        pointers[i] = base != nullptr ? static_cast<char *>(base) + tensors[i].offset : nullptr;
    }
    if (info_ == nullptr) {
        infiniopScalar_t scalars[StepArguments::kMostValues];
        std::memcpy(scalars, gathered.values + tensors.size(), scalars_.size() * sizeof(Value));
        return infiniopFusedTyped(descriptor_.get(), workspace, workspaceBytes, pointers, pointers + outputs_, scalars,
                                  stream);
    }
    const auto parameters = parametersOf(info_->run);
    Value values[StepArguments::kMostValues];
    for (size_t i = 0; i < parameters.size(); ++i)
        values[i] = i < tensors.size() ? Value{pointers[i]} : gathered.values[i];
    if (parameters.back().kind == INFINIOP_PARAMETER_POINTER_ARRAY) values[1].pointer = pointers + 1;
    return infiniopRunOperator(info_, descriptor_.get(), workspace, workspaceBytes, values, stream);
}

} // namespace infini::python
