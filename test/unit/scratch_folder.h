#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

// A test with an empty folder of its own.
class ScratchFolder : public testing::Test {
protected:
    ScratchFolder() {
        std::string name = testing::TempDir() + "infiniop-XXXXXX";
        folder = mkdtemp(name.data());
    }
    ~ScratchFolder() override { std::filesystem::remove_all(folder); }

    void write(const std::filesystem::path &name, const std::string &text) const {
        std::filesystem::create_directories((folder / name).parent_path());
        std::ofstream(folder / name, std::ios::binary) << text;
    }

    std::filesystem::path folder;
};
