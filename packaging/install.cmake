# What `cmake --install` and the packages hold.
include(GNUInstallDirs)
set(share ${CMAKE_INSTALL_DATADIR})
set(made ${PROJECT_BINARY_DIR}/generated)

# The program describes itself.
function(install_printed arguments name destination)
  add_custom_command(TARGET penstock POST_BUILD COMMAND penstock ${arguments} > ${made}/${name})
  install(FILES ${made}/${name} DESTINATION ${destination})
endfunction()
install_printed(man penstock.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_printed("completions;bash" penstock ${share}/bash-completion/completions)
install_printed("completions;zsh" _penstock ${share}/zsh/vendor-completions)
install_printed("completions;fish" penstock.fish ${share}/fish/vendor_completions.d)
install_printed(schema pipeline.schema.json ${share}/penstock)
install_printed("schema;--tests" tests.schema.json ${share}/penstock)

set_target_properties(penstock PROPERTIES INSTALL_RPATH_USE_LINK_PATH TRUE)
install(TARGETS penstock)
install(FILES plugins/plugin/penstock_plugin.h TYPE INCLUDE COMPONENT headers)
install(FILES lua/penstock.d.lua DESTINATION ${share}/penstock)
install(FILES packaging/systemd/penstock@.service DESTINATION lib/systemd/system)
install(FILES packaging/systemd/penstock.conf DESTINATION lib/sysusers.d)

# In the layout of the source, so that the manual's links hold.
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs configs lua TYPE DOC)
install(FILES plugins/plugin/penstock_plugin.h DESTINATION ${CMAKE_INSTALL_DOCDIR}/plugins/plugin)
install(DIRECTORY packaging/monitoring packaging/container packaging/systemd
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging)
