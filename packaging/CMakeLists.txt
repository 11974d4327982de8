# What goes with the command: its man page and completion, made from its own --help, and the unit.
set(command ringcheck-lock)
if(RINGCHECK_BUILD_CHECKER)
  set(command ringcheck)
endif()

set(made "${CMAKE_CURRENT_BINARY_DIR}")
add_custom_command(OUTPUT ringcheck.1 ringcheck.bash
                   COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/make-manual" "$<TARGET_FILE:${command}>" "${made}"
                   DEPENDS ${command} make-manual help.awk man.awk completion.awk completion.bash
                   VERBATIM)
add_custom_target(ringcheck-manual ALL DEPENDS ringcheck.1 ringcheck.bash)

install(TARGETS ${command})
install(FILES "${made}/ringcheck.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${made}/ringcheck.bash" RENAME ringcheck
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
# systemd looks here whatever the architecture's library folder is.
install(FILES ringcheck.service DESTINATION lib/systemd/system)
