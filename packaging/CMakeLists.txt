# What goes with the command: its man page and completion, made from its flags, and the unit.
set(command ringcheck-lock)
if(RINGCHECK_BUILD_CHECKER)
  set(command ringcheck)
endif()

set(made "${CMAKE_CURRENT_BINARY_DIR}")
add_executable(make-manual make_manual.cpp)
ringcheck_target(make-manual)
target_link_libraries(make-manual PRIVATE ringcheck::model fmt::fmt)
set_target_properties(make-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${made}")
add_custom_command(OUTPUT ringcheck.1 ringcheck.bash BYPRODUCTS completion-tables.bash
                   COMMAND make-manual "$<TARGET_FILE:${command}>"
                   COMMAND "${CMAKE_COMMAND}" -E cat completion-tables.bash
                           "${CMAKE_CURRENT_SOURCE_DIR}/completion.bash" > ringcheck.bash
                   DEPENDS ${command} make-manual completion.bash
                   VERBATIM)
add_custom_target(ringcheck-manual ALL DEPENDS ringcheck.1 ringcheck.bash)

install(TARGETS ${command})
install(FILES "${made}/ringcheck.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${made}/ringcheck.bash" RENAME ringcheck
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
# systemd looks here whatever the architecture's library folder is.
install(FILES ringcheck.service DESTINATION lib/systemd/system)
