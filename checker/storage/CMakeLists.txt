ringcheck_layer(LIBRARY checker USES checker/tables SOURCES frontier.cpp packing.cpp visited_set.cpp)

# Without this, a prefetch for writing becomes one for reading on x86-64. Intel's processors ignore
# the instruction from Core 2 to Haswell, and on some Pentium 4 and D it crashes a threaded search.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-mprfchw RINGCHECK_HAS_PREFETCHW)
target_compile_options(ringcheck_checker PRIVATE $<$<BOOL:${RINGCHECK_HAS_PREFETCHW}>:-mprfchw>)
