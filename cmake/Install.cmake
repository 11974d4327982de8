include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/ringcheck")
set(ringcheck_components "")

# Installs ringcheck::NAME with its headers, and the libraries that only it uses. Each component has
# a file of targets to itself, so that a user who asks for one needs nothing that the others do.
function(ringcheck_install name)
  if(NOT TARGET ringcheck_${name})
    return()
  endif()
  install(TARGETS ringcheck_${name} ${ARGN} EXPORT ringcheck-${name}
          INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(EXPORT ringcheck-${name} NAMESPACE ringcheck:: DESTINATION "${package_dir}")
  get_target_property(home ringcheck_${name} SOURCE_DIR)
  if(EXISTS "${home}/include")
    install(DIRECTORY "${home}/include/" TYPE INCLUDE)
  endif()
  set(ringcheck_components ${ringcheck_components} ${name} PARENT_SCOPE)
endfunction()

ringcheck_install(model)
ringcheck_install(impl)
ringcheck_install(lock)
ringcheck_install(checker ringcheck_properties)
ringcheck_install(testing)
if(TARGET ringcheck_run)
  add_subdirectory(packaging)
endif()
# Debian's Python looks here whatever its version.
install(FILES clients/python/ringcheck.py DESTINATION lib/python3/dist-packages)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC OPTIONAL)

# fmt's symbols carry its major version, and a minor version may add some. So the libraries link only
# with a fmt from the first of these versions up to, but not including, the second.
set(ringcheck_fmt_from "${fmt_VERSION_MAJOR}.${fmt_VERSION_MINOR}")
math(EXPR ringcheck_fmt_below "${fmt_VERSION_MAJOR} + 1")

set(ringcheck_has_mpi FALSE)
if(TARGET PkgConfig::OPEN_MPI)
  set(ringcheck_has_mpi TRUE)
endif()
set(ringcheck_has_redis FALSE)
if(TARGET PkgConfig::hiredis)
  set(ringcheck_has_redis TRUE)
endif()
configure_file(cmake/ringcheck-config.cmake.in package/ringcheck-config.cmake @ONLY)
write_basic_package_version_file(package/ringcheck-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/package/ringcheck-config.cmake"
              "${PROJECT_BINARY_DIR}/package/ringcheck-config-version.cmake" DESTINATION "${package_dir}")
