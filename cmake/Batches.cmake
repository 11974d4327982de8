# With CMAKE_UNITY_BUILD, the files that a target has in one folder are compiled as one batch, so
# their heavy headers are read and instantiated once. Names in unnamed namespaces must therefore
# differ within a folder. A file opts out with the source property SKIP_UNITY_BUILD_INCLUSION.
#
# With RINGCHECK_LARGE_BATCHES, the layers of a library share a batch, and the names must differ
# within that. It halves the time of an unoptimised build, but any edit then compiles the whole batch.
function(ringcheck_batch_by_folder target)
  get_target_property(home ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${home}" NORMALIZE)
    get_source_file_property(batch "${source}" TARGET_DIRECTORY ${target} UNITY_GROUP)
    if(batch)
      continue()
    endif()
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME batch)
    set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${batch})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  # GCC would take a batched file for a header, and see one file's names shadow another's.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage -Wno-shadow -Wshadow=local)
  endif()
endfunction()
