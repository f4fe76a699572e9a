find_package(GTest REQUIRED)
include(GoogleTest)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
set(SYSTOLE_TEST_CACHE ${PROJECT_BINARY_DIR}/rtl-cache CACHE PATH "For the tests' RTL builds")

add_library(test_support STATIC support/files.cpp support/main.cpp)
set_target_properties(test_support PROPERTIES UNITY_BUILD OFF) # Some users have their own main().
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC systole::os GTest::gmock fmt::fmt PkgConfig::systemc)
# SystemC's library refers to sc_main, though only its own main() would call it.
target_link_options(test_support INTERFACE LINKER:--defsym=sc_main=main)
target_compile_definitions(test_support PRIVATE SYSTOLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# systole_test(NAME SOURCES ... LIBRARIES ...): one program a folder.
function(systole_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE test_support ${arg_LIBRARIES})
  target_compile_options(${name}_test PRIVATE ${SYSTOLE_COLD_FLAGS})
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 600 ENVIRONMENT SYSTOLE_CACHE=${SYSTOLE_TEST_CACHE})
endfunction()

# Those that need none of the libraries.
systole_test(project SOURCES folders_test.cpp links_test.cpp bench/tables.cpp bench/tables_test.cpp)

file(GLOB mirrors CONFIGURE_DEPENDS */*/CMakeLists.txt)
list(TRANSFORM mirrors REPLACE "/CMakeLists.txt$" "")
foreach(folder IN LISTS mirrors ITEMS bench fuzz rtl)
  add_subdirectory(${folder})
endforeach()

# Only for the linter: tests/installed builds these as a user would.
add_library(consumers OBJECT EXCLUDE_FROM_ALL ../docs/two_devices/two_devices.cpp
            consumer/uses_device.cpp consumer/uses_driver.cpp consumer/uses_platform.cpp)
set_target_properties(consumers PROPERTIES UNITY_BUILD OFF)
target_link_libraries(consumers PRIVATE systole::embed)
