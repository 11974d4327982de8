#pragma once

#include <string_view>

// The fixed part of the HTML page, which CMake compiles into the library as one string.

namespace ringcheck {

/// page.html with its style and scripts in place, and `{{report}}` where the data goes.
[[nodiscard]] std::string_view page_frame();

}  // namespace ringcheck
