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

macro(require_all_planted)
  list(REMOVE_ITEM wanted ${planted})
  if(wanted)
    list(REMOVE_DUPLICATES wanted)
    message(FATAL_ERROR "No source defines ${wanted}; move its fault in plant.cmake to its successor")
  endif()
endmacro()
