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
# The unit for a folder differs in a few lines, and shares the sandbox. One file with an error
# must not keep the others from being reloaded, so there the signal comes before `validate`.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS packaging/systemd/penstock@.service)
file(READ packaging/systemd/penstock@.service unit)
string(REPLACE "%i.yaml" "%i/" unit "${unit}")
string(REPLACE "Penstock pipeline %i" "Penstock pipelines in /etc/penstock/%i" unit "${unit}")
string(REPLACE "=penstock@%i" "=penstock-folder@%i" unit "${unit}")
string(REGEX REPLACE "(ExecReload=[^\n]*\n)(ExecReload=[^\n]*\n)" "\\2\\1" unit "${unit}")
file(WRITE ${made}/penstock-folder@.service "${unit}")
install(FILES packaging/systemd/penstock@.service ${made}/penstock-folder@.service
        DESTINATION lib/systemd/system)
install(FILES packaging/systemd/penstock.conf DESTINATION lib/sysusers.d)

# In the layout of the source, so that the manual's links hold.
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs configs lua TYPE DOC)
install(FILES plugins/plugin/penstock_plugin.h DESTINATION ${CMAKE_INSTALL_DOCDIR}/plugins/plugin)
install(DIRECTORY packaging/monitoring packaging/container packaging/systemd
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging)
