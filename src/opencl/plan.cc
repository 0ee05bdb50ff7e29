#include "plan.h"

#include <algorithm>
#include <bit>
#include <future>
#include <sstream>

namespace infini::opencl {

Planner Planner::withGroup(int64_t most) const {
    Planner narrowed = *this;
    narrowed.traits.group = static_cast<int>(std::min<int64_t>(traits.group, most));
    return narrowed;
}

std::shared_ptr<Program> Planner::program(const char *name, std::string_view macros, std::string_view text) const {
    const bool isGpu = traits.group > 1, usesSubgroups = traits.shuffles() && !traits.hasPtx;
    std::istringstream definitions(fmt::format(
        "GROUP={} IS_CPU={:d} HAS_F64={:d} HAS_F16={:d} PTX={:d} SUBGROUPS={:d} {}", traits.group, traits.isCpu,
        traits.hasF64, isGpu && traits.hasF16, isGpu && traits.hasPtx, usesSubgroups, macros));
    std::string source;
    for (std::string definition; definitions >> definition;)
        source += "#define " + definition.replace(definition.find('='), 1, " ") + "\n";
    source.append(sources::basics).append(sources::features).append(sources::prelude);
    source.append(traits.hasF64 ? "" : sources::soft_f64).append(text);
    auto program = device.programOf(source);
    program->build({source, traits.buildOptions + (usesSubgroups ? " " + traits.standard : "")}, name, traits.group,
                   cache);
    return program;
}

Forms Planner::forms(const char *name, const Source &general, const std::optional<Source> &aligned) const {
    if (!aligned || traits.group == 1) return {program(name, general.macros, general.text)};
    auto built = std::async([&] { return program(name, aligned->macros + " ALIGNED=1", aligned->text); });
    return {program(name, general.macros, general.text), built.get()};
}

std::shared_ptr<const Table> Planner::table(std::vector<int64_t> words) const {
    return std::make_shared<Table>(device, std::move(words));
}

void Planner::requireF64() const {
    if (!traits.hasF64)
        throw Failure(INFINI_STATUS_BAD_TENSOR_DTYPE,
                      "the OpenCL device lacks F64, and this needs more of it than is emulated");
}

const char *Planner::typeOf(infiniDtype_t dtype) const {
    switch (dtype) {
    case INFINI_DTYPE_I8: return "char";
    case INFINI_DTYPE_I16: return "short";
    case INFINI_DTYPE_I32: return "int";
    case INFINI_DTYPE_I64: return "long";
    case INFINI_DTYPE_F32: return "float";
    case INFINI_DTYPE_F64: requireF64(); return "double";
    default:
        constexpr const char *kUnsigned[] = {"uchar", "ushort", "uint", "ulong"};
        return kUnsigned[std::countr_zero(static_cast<unsigned>(sizeOf(dtype)))];
    }
}

std::string Planner::macrosOfReals(infiniDtype_t dtype, int lanes) const {
    const char *real = dtype == INFINI_DTYPE_F64 ? "double" : "float";
    return fmt::format("W={} FORMAT={} T={} Real={} Real4={}4 ", lanes, formatOf(dtype), typeOf(dtype), real, real);
}

int64_t Planner::spanFor(int64_t elements) const {
    return traits.group == 1 ? 4096 : ceilDiv(elements, int64_t{1} << 30); // Some drivers count items in 32 bits.
}

int64_t Planner::teamFor(int64_t length, int64_t least) const {
    return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(length / least, 1, traits.group)));
}

int sizeOf(infiniDtype_t dtype) {
    switch (dtype) {
    case INFINI_DTYPE_BYTE:
    case INFINI_DTYPE_BOOL:
    case INFINI_DTYPE_I8:
    case INFINI_DTYPE_U8:
    case INFINI_DTYPE_F8: return 1;
    case INFINI_DTYPE_I16:
    case INFINI_DTYPE_U16:
    case INFINI_DTYPE_F16:
    case INFINI_DTYPE_BF16: return 2;
    case INFINI_DTYPE_I32:
    case INFINI_DTYPE_U32:
    case INFINI_DTYPE_F32: return 4;
    default: return 8;
    }
}

const char *formatOf(infiniDtype_t dtype) {
    if (sizeOf(dtype) == 2) return dtype == INFINI_DTYPE_F16 ? "f16" : "bf16";
    return dtype == INFINI_DTYPE_F32 ? "f32" : "f64";
}

} // namespace infini::opencl
