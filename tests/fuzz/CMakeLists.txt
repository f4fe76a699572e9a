systole_test(fuzz SOURCES inputs_test.cpp targets.cpp LIBRARIES systole::device_file systole::import)

# Built by `./dev fuzz`, with clang.
add_executable(systole_fuzz EXCLUDE_FROM_ALL fuzzer.cpp targets.cpp)
target_link_libraries(systole_fuzz PRIVATE systole::device_file systole::import)
target_link_options(systole_fuzz PRIVATE -fsanitize=fuzzer)
