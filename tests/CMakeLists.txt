find_package(Catch2 REQUIRED)
include(Catch)

# Unoptimised, since compiling the tests takes longer than running them.
add_compile_options(-O0 -Wno-conversion)
add_compile_definitions(PENSTOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                        PENSTOCK_PROGRAM="${PROJECT_BINARY_DIR}/penstock")
include_directories(.)

add_library(test_main STATIC support/main.cc)
target_link_libraries(test_main PUBLIC Catch2::Catch2)

add_library(test_support STATIC support/scratch.cc support/offline.cc support/delivery_rig.cc
                                support/forgetful_disk.cc support/model_pipeline.cc)
target_link_libraries(test_support PUBLIC test_main repair trial plugins)

function(penstock_tests name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${name} ${sources})
  compile_by_folder(${name})
  target_link_libraries(${name} PRIVATE test_support ${ARGN})
  catch_discover_tests(${name} TEST_SPEC "~[alone]" PROPERTIES TIMEOUT 900)
endfunction()

penstock_tests(unit_tests unit)
penstock_tests(thread_tests threads)

add_library(live_support STATIC support/program.cc support/broker.cc support/database.cc
                                support/receiver.cc support/live.cc support/orders.cc
                                support/socket_server.cc support/table.cc support/plugin.cc)
target_link_libraries(live_support PUBLIC test_support httplib)
penstock_tests(integration_tests integration live_support)
add_dependencies(integration_tests penstock)
# These stop a service or fill the machine.
catch_discover_tests(integration_tests TEST_SPEC "[alone]" PROPERTIES TIMEOUT 600 RUN_SERIAL TRUE)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(module ${modules})
  add_test(NAME ${module} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND packaging/python.sh -m unittest tests/${module})
  set_tests_properties(${module} PROPERTIES TIMEOUT 900
                       ENVIRONMENT PENSTOCK_PROGRAM=${PROJECT_BINARY_DIR}/penstock)
  # The longest start first, so that none is left to run alone at the end.
  if(module MATCHES "iceberg_commits|debezium")
    set_tests_properties(${module} PROPERTIES COST 300)
  endif()
endforeach()

add_executable(bench_receiver bench/receiver.cc)
target_link_libraries(bench_receiver PRIVATE base)
target_compile_options(bench_receiver PRIVATE -O2)

# Only linked where libFuzzer is, but always compiled and linted.
add_library(fuzz_targets OBJECT fuzz/targets.cc)
target_link_libraries(fuzz_targets PUBLIC plugins)
if(PENSTOCK_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
