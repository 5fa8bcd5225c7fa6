cmake_minimum_required(VERSION 3.25)
project(penstock VERSION 0.1.0 LANGUAGES CXX)

option(PENSTOCK_TESTS "Build the tests" ON)
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
set(PENSTOCK_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# g++ 12 sees overlapping copies in std::string's operator+ that are not there.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror
                    -Wno-missing-field-initializers -Wno-restrict)
if(PENSTOCK_SANITIZE)
  # Instrumented code makes g++ see uninitialised values that are not there.
  add_compile_options(-fsanitize=${PENSTOCK_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                      -D_GLIBCXX_ASSERTIONS -Wno-maybe-uninitialized)
  # The vptr check opens a pipe, and reports valid objects in the tests that use up all descriptors.
  add_compile_options(-fno-sanitize=vptr)
  add_link_options(-fsanitize=${PENSTOCK_SANITIZE})
endif()
if(PENSTOCK_SANITIZE MATCHES fuzzer)
  # The warnings above are g++'s, and libFuzzer needs clang.
  add_compile_options(-w)
endif()

add_link_options(-Wl,-z,relro,-z,now)
# Every symbol is bound at the start anyway, so calls into libraries need no stubs.
add_compile_options(-fno-plt)

include(packaging/dependencies.cmake)

# Most of a file's compile time goes on the standard library's templates, which a unit pays once.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()

# One static library for each folder. packaging/check_includes.py keeps them in order.
function(penstock_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(${name} STATIC ${sources})
  compile_by_folder(${name})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/connector)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

penstock_library(base connector/base spdlog::spdlog simdjson::simdjson OpenSSL::Crypto ZLIB::ZLIB
                 nlohmann_json::nlohmann_json PkgConfig::zstd Snappy::snappy absl::strings absl::time
                 Threads::Threads)
penstock_library(record connector/record base)
penstock_library(config connector/config record PkgConfig::yaml)
penstock_library(http_client connector/http_client config CURL::libcurl)
penstock_library(aws connector/aws http_client pugixml::pugixml)
penstock_library(kafka connector/kafka aws PkgConfig::rdkafka)
penstock_library(decode connector/decode record PkgConfig::protobuf)
penstock_library(transform connector/transform config lua)
penstock_library(sink connector/sink kafka)
penstock_library(staging connector/staging sink)
penstock_library(parquet connector/parquet staging)
# Their loops run for each value of each record, and gain from more inlining.
if(NOT PENSTOCK_SANITIZE)
  target_compile_options(record PRIVATE -O3)
  target_compile_options(parquet PRIVATE -O3)
endif()
penstock_library(requests connector/requests sink http_client decode)
penstock_library(delivery connector/delivery sink decode)
penstock_library(pipeline connector/pipeline requests transform delivery)
penstock_library(trial connector/trial pipeline)
penstock_library(runtime connector/runtime pipeline)
penstock_library(admin connector/admin runtime PkgConfig::prometheus)
penstock_library(repair connector/repair runtime trial)
penstock_library(restore connector/restore repair)
penstock_library(checks connector/checks repair)
penstock_library(plugins plugins parquet requests PkgConfig::pqxx PostgreSQL::PostgreSQL
                 ${CMAKE_DL_LIBS})
target_include_directories(plugins PUBLIC plugins PRIVATE ${PROJECT_BINARY_DIR}/generated)

# So that a new sink needs only its folder and its line in plugins/builtin_sinks.cc.
file(GLOB sink_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/plugins plugins/*/*_sink.h)
list(TRANSFORM sink_headers REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN sink_headers "" SINK_HEADERS)
file(CONFIGURE OUTPUT generated/sink_headers.h CONTENT "#pragma once\n@SINK_HEADERS@" @ONLY)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/lua lua/*.lua)
list(REMOVE_ITEM scripts penstock.d.lua)
foreach(script ${scripts})
  file(READ lua/${script} text)
  string(APPEND EMBEDDED_SCRIPTS "{\"${script}\", R\"embedded(${text})embedded\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS lua/${script})
endforeach()
configure_file(connector/transform/lua_library.h.in generated/lua_library.h @ONLY)
target_include_directories(transform PRIVATE ${PROJECT_BINARY_DIR}/generated)

foreach(part page.html page.css page.js overview.html overview.js common.js)
  string(MAKE_C_IDENTIFIER ${part} variable)
  string(TOUPPER ${variable} variable)
  file(READ connector/admin/page/${part} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS connector/admin/page/${part})
endforeach()
configure_file(connector/admin/status_page.h.in generated/status_page.h @ONLY)
target_include_directories(admin PRIVATE ${PROJECT_BINARY_DIR}/generated)

file(READ configs/demo/orders.yaml DEMO_PIPELINE)
file(READ configs/demo/orders.lua DEMO_SCRIPT)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS configs/demo/orders.yaml configs/demo/orders.lua)
configure_file(connector/cli/embedded_files.h.in generated/embedded_files.h @ONLY)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS connector/cli/*.cc)
add_executable(penstock ${cli_sources})
compile_by_folder(penstock)
target_include_directories(penstock PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(penstock PRIVATE admin restore checks plugins CLI11::CLI11 httplib)
foreach(target penstock http_client parquet admin)
  target_compile_definitions(${target} PRIVATE PENSTOCK_VERSION="${PROJECT_VERSION}")
endforeach()
target_compile_definitions(penstock PRIVATE
  "PENSTOCK_LIBRARIES=\"OpenSSL ${OPENSSL_VERSION}, protobuf ${protobuf_VERSION}, yaml-cpp ${yaml_VERSION}, zstd ${zstd_VERSION}, snappy ${Snappy_VERSION}, pugixml ${pugixml_VERSION}, nlohmann-json ${nlohmann_json_VERSION}, prometheus-cpp ${prometheus_VERSION}\"")

include(packaging/install.cmake)

if(PENSTOCK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
