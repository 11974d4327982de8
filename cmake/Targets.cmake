# Gives one of the project's own targets its warnings and the private include root.
function(ringcheck_target target)
  set_property(GLOBAL APPEND PROPERTY ringcheck_targets ${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow
                                           $<$<BOOL:${RINGCHECK_WERROR}>:-Werror>)
  # A failed assertion names its file as the repository does, wherever that was built.
  target_compile_options(${target} PRIVATE "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
endfunction()

# Declares ringcheck::NAME. Its public headers, if it has any, are under ./include.
function(ringcheck_library name)
  set(target ringcheck_${name})
  add_library(${target} STATIC ${ARGN})
  add_library(ringcheck::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON
                                             LINKER_LANGUAGE CXX)
  ringcheck_target(${target})
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/include")
    target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
  endif()
endfunction()

# Links private dependencies. Those that are only headers are not asked of an installed package's users.
function(ringcheck_uses name)
  foreach(dependency IN LISTS ARGN)
    if(dependency MATCHES "^(range-v3|nlohmann_json|CLI11)::")
      set(dependency "$<BUILD_INTERFACE:${dependency}>")
    endif()
    target_link_libraries(ringcheck_${name} PRIVATE "${dependency}")
  endforeach()
endfunction()

# Compiles a layer's sources in a target of its own, with the settings of its library.
function(ringcheck_layer_target target library)
  add_library(${target} OBJECT ${ARGN})
  ringcheck_target(${target})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  foreach(setting IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
    set_property(TARGET ${target} APPEND PROPERTY ${setting} "$<TARGET_PROPERTY:${library},${setting}>")
  endforeach()
  # This marks the dependencies' headers as system headers, which are spared the warnings.
  target_link_libraries(${target} PRIVATE "$<GENEX_EVAL:$<TARGET_PROPERTY:${library},LINK_LIBRARIES>>")
  target_sources(${library} PRIVATE "$<TARGET_OBJECTS:${target}>")
endfunction()

# Declares the current folder as a layer, whose code becomes part of ringcheck::LIBRARY and compiles
# with that library's dependencies and SYSTEM_INCLUDES. USES lists the layers whose headers it may
# include, with all that those use. They must be declared already, which rules out cycles.
# tests/package/layers_test.py holds the includes to these lists.
#
# The variable ringcheck_batch_part splits a library's large batch.
function(ringcheck_layer)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "LIBRARY" "USES;SOURCES;SYSTEM_INCLUDES")
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  if(RINGCHECK_LARGE_BATCHES)
    set(target ringcheck_${arg_LIBRARY})
    target_sources(${target} PRIVATE ${arg_SOURCES})
    set_source_files_properties(${arg_SOURCES} TARGET_DIRECTORY ${target}
                                PROPERTIES UNITY_GROUP ${arg_LIBRARY}${ringcheck_batch_part})
  else()
    string(MAKE_C_IDENTIFIER "ringcheck_layer_${folder}" target)
    ringcheck_layer_target(${target} ringcheck_${arg_LIBRARY} ${arg_SOURCES})
  endif()
  target_include_directories(${target} SYSTEM PRIVATE ${arg_SYSTEM_INCLUDES})

  get_property(declared GLOBAL PROPERTY ringcheck_layers)
  list(TRANSFORM declared REPLACE ":.*" "")
  foreach(used IN LISTS arg_USES)
    if(NOT used IN_LIST declared)
      message(FATAL_ERROR "${folder} uses ${used}, which is not a layer below it")
    endif()
  endforeach()
  list(JOIN arg_USES " " uses)
  set_property(GLOBAL APPEND PROPERTY ringcheck_layers "${folder}: ${uses}")
endfunction()
