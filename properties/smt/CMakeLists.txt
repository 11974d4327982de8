add_subdirectory(z3)
add_subdirectory(runs)
