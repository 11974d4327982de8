#pragma once

#include <gmock/gmock.h>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>

// A scratch folder for each test of the command, and ways to read its JSON.

namespace ringcheck::cli_tests {

using nlohmann::json;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct Finished {
  int status = -1;
  std::string out;
  std::string errors;

  [[nodiscard]] json results() const { return json::parse(out).at("results"); }
};

/// The entry of `result` for a property and an engine, or null.
inline json entry(const json& result, const std::string& name,
                  const std::string& engine = "explorer") {
  for (const json& property : result.at("properties")) {
    if (property.at("name") == name && property.at("engine") == engine) return property;
  }
  return {};
}

inline std::string contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream{path, std::ios::binary}.rdbuf();
  return text.str();
}

/// Runs each test in an empty folder of its own.
class InScratchFolder : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(folder_.data()), nullptr);
    std::filesystem::current_path(folder_);
  }
  void TearDown() override {
    std::filesystem::current_path(before_);
    std::filesystem::remove_all(folder_);
  }
  static void save(const std::filesystem::path& path, const std::string& text) {
    std::ofstream{path, std::ios::binary} << text;
  }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  std::string folder_ = (std::filesystem::temp_directory_path() / "ringcheck-XXXXXX").string();
};

}  // namespace ringcheck::cli_tests
