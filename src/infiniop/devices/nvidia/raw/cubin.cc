#include "infiniop/devices/nvidia/raw/cubin.h"

#include "common/error.h"

#include <elf.h>

#include <cstring>

namespace infini::raw {

void requireWholeCubin(std::string_view image) {
    const auto requireInside = [&](uint64_t offset, uint64_t bytes) {
        REQUIRE(offset <= image.size() && bytes <= image.size() - offset, kBadParam,
                "the cubin is truncated: it has {} bytes", image.size());
    };
    const auto read = [&](auto &record, uint64_t offset) {
        requireInside(offset, sizeof(record));
        std::memcpy(&record, image.data() + offset, sizeof(record));
    };
    Elf64_Ehdr header{};
    REQUIRE(image.starts_with(ELFMAG), kBadParam, "this is not a cubin: it does not start as an ELF file");
    read(header, 0);
    REQUIRE(header.e_machine == EM_CUDA && header.e_ident[EI_CLASS] == ELFCLASS64, kBadParam,
            "this ELF file is not for a GPU");
    requireInside(header.e_phoff, uint64_t{header.e_phnum} * header.e_phentsize);
    for (uint64_t index = 0; index < header.e_shnum; ++index) {
        Elf64_Shdr section{};
        read(section, header.e_shoff + index * sizeof(section));
        // The vendor's own kinds of section include some that, like NOBITS, have a size but no bytes.
        if (section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC)
            requireInside(section.sh_offset, section.sh_size);
    }
}

} // namespace infini::raw
