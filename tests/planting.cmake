# For scripts that copy an engine and plant faults in the copy.

# Makes `code` run first in one function of `text`, which is found by its name alone.
macro(plant function code)
  list(APPEND wanted ${function})
  string(REGEX MATCH " ${function}\\([^;{]*{" opening "${text}")
  if(opening)
    string(REPLACE "${opening}" "${opening}\n${code}\n" text "${text}")
    list(APPEND planted ${function})
  endif()
endmacro()

# Writes `text`, which came from `source`, beside the file `copy` under new names, and has `all` include it.
macro(write_planted layer namespace engine planted_engine)
  string(REPLACE "checker/${layer}/" "planted/" text "${text}")
  string(REPLACE "namespace ${layer}" "namespace ${namespace}" text "${text}")
  string(REPLACE "ringcheck::${layer}" "ringcheck::${namespace}" text "${text}")
  string(REPLACE "${layer}::" "${namespace}::" text "${text}")
  string(REPLACE "${engine}" "${planted_engine}" text "${text}")
  cmake_path(GET copy PARENT_PATH folder)
  cmake_path(GET source FILENAME name)
  file(WRITE "${folder}/${name}" "${text}")
  if(name MATCHES "cpp$")
    string(APPEND all "#include \"planted/${name}\"\n")
  endif()
endmacro()

macro(require_all_planted)
  list(REMOVE_ITEM wanted ${planted})
  if(wanted)
    list(REMOVE_DUPLICATES wanted)
    message(FATAL_ERROR "No source defines ${wanted}; move its fault in plant.cmake to its successor")
  endif()
endmacro()
