#include "infiniop/core/introspection.h"

#include "common/dtype.h"
#include "common/error.h"

#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace infini::introspection {
namespace {

constinit const Registration *lastRegistration = nullptr;

infiniopTensorInfo_t infoOf(const Operand &operand) {
    const infiniopAccess_t access = operand.access == Operand::kWrite  ? INFINIOP_ACCESS_WRITE
                                    : operand.access == Operand::kRead ? INFINIOP_ACCESS_READ
                                                                       : INFINIOP_ACCESS_NONE;
    return {operand.name, access, operand.optional, operand.writtenWith};
}

// Owns all that the public structs point to.
class Catalogue {
public:
    // Never destroyed, since threads and exit handlers may still use it.
    static const Catalogue &instance() {
        static const Catalogue &kInstance = *new Catalogue();
        return kInstance;
    }

    std::vector<const infiniopOperatorInfo_t *> byName;
    std::map<const infiniopOperatorInfo_t *, const Signature *> signatures;

private:
    Catalogue() {
        for (const Registration *entry = lastRegistration; entry != nullptr; entry = entry->next) add(entry->define());
        std::sort(byName.begin(), byName.end(),
                  [](const auto *a, const auto *b) { return std::string_view(a->name) < b->name; });
    }

    void add(const Definition &definition) {
        const Signature &signature = *definition.signature;
        auto &tensors = tensors_.emplace_back();
        for (size_t i = 0; i < signature.count; ++i) tensors.push_back(infoOf(signature.operands[i]));
        operators_.push_back({definition.name, definition.base, tensors.data(), tensors.size(),
                              describe(definition, false, tensors), describe(definition, true, tensors),
                              definition.workspaceSize, definition.destroy});
        byName.push_back(&operators_.back());
        signatures[byName.back()] = &signature;
    }

    infiniopFunctionInfo_t describe(const Definition &definition, bool isRun,
                                    std::span<const infiniopTensorInfo_t> tensors) {
        const Function &function = isRun ? definition.run : definition.create;
        auto &parameters = parameters_.emplace_back();
        const auto append = [&](const ParameterType &type, std::string_view name, int tensor) {
            const char *kept = name.empty() ? tensors[tensor].name : names_.emplace_back(name).c_str();
            if (tensor < 0) return parameters.push_back({kept, type.kind, type.dtype, nullptr});
            parameters.push_back(
                {kept, isRun ? INFINIOP_PARAMETER_TENSOR_DATA : type.kind, INFINI_DTYPE_INVALID, &tensors[tensor]});
        };
        matchParameters(function.types, isRun, *definition.signature,
                        isRun ? definition.names.run : definition.names.create, append);
        return {function.symbol, function.address, parameters.data(), parameters.size(),
                reinterpret_cast<void (*)()>(function.invoke)};
    }

    std::deque<infiniopOperatorInfo_t> operators_;
    std::deque<std::vector<infiniopTensorInfo_t>> tensors_;
    std::deque<std::vector<infiniopParameterInfo_t>> parameters_;
    std::deque<std::string> names_;
};

infiniStatus_t callWithValues(const char *caller, const infiniopOperatorInfo_t *info,
                              infiniopFunctionInfo_t infiniopOperatorInfo_t::*stage, const Frame &frame,
                              const infiniopValue_t *values) {
    infiniStatus_t status = INFINI_STATUS_SUCCESS;
    const infiniStatus_t refusal = guard(info != nullptr ? info->name : caller, [&] {
        REQUIRE_NOT_NULL(info);
        REQUIRE_NOT_NULL(values);
        const infiniopFunctionInfo_t &function = info->*stage;
        status = reinterpret_cast<Invoke>(function.reserved)(function, frame, values);
    });
    return refusal != INFINI_STATUS_SUCCESS ? refusal : status;
}

} // namespace

Registration::Registration(Definition (*define)()) noexcept
    : define(define), next(std::exchange(lastRegistration, this)) {}

const Signature *findOperator(std::string_view name, const infiniopOperatorInfo_t **info) {
    const auto &all = Catalogue::instance().byName;
    const auto found = std::lower_bound(all.begin(), all.end(), name,
                                        [](const auto *entry, std::string_view key) { return entry->name < key; });
    if (found == all.end() || name != (*found)->name) return nullptr;
    *info = *found;
    return Catalogue::instance().signatures.at(*found);
}

void refuseInteger(const infiniopParameterInfo_t &parameter, int64_t value) {
    fail(kBadParam, "{} is {}, which is outside the range of {}", parameter.name, value, parameter.dtype);
}

} // namespace infini::introspection

infiniStatus_t infiniopListOperators(const infiniopOperatorInfo_t *const **operators, size_t *count) {
    return infini::guard(__func__, [&] {
        REQUIRE_NOT_NULL(operators);
        REQUIRE_NOT_NULL(count);
        const auto &all = infini::introspection::Catalogue::instance().byName;
        *operators = all.data();
        *count = all.size();
    });
}

infiniStatus_t infiniopFindOperator(const char *name, const infiniopOperatorInfo_t **info) {
    return infini::guard(__func__, [&] {
        REQUIRE_NOT_NULL(name);
        REQUIRE_NOT_NULL(info);
        REQUIRE(infini::introspection::findOperator(name, info) != nullptr, infini::kBadParam,
                "there is no operator {}", name);
    });
}

infiniStatus_t infiniopCreateOperator(const infiniopOperatorInfo_t *info, infiniopHandle_t handle,
                                      InfiniopDescriptor **desc_ptr, const infiniopValue_t *values) {
    return infini::introspection::callWithValues(__func__, info, &infiniopOperatorInfo_t::create,
                                                 {.handle = handle, .created = desc_ptr}, values);
}

infiniStatus_t infiniopRunOperator(const infiniopOperatorInfo_t *info, InfiniopDescriptor *desc, void *workspace,
                                   size_t workspace_size, const infiniopValue_t *values, void *stream) {
    return infini::introspection::callWithValues(
        __func__, info, &infiniopOperatorInfo_t::run,
        {.descriptor = desc, .workspace = workspace, .workspaceSize = workspace_size, .stream = stream}, values);
}
