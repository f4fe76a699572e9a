systole_test(rtl SOURCES mutations.cpp mutations_test.cpp proofs_test.cpp
             LIBRARIES systole::verilated)

add_executable(systole_mutate EXCLUDE_FROM_ALL mutate.cpp mutations.cpp)
target_link_libraries(systole_mutate PRIVATE test_support systole::verilated)
target_compile_definitions(systole_mutate PRIVATE SYSTOLE_PROGRAM="$<TARGET_FILE:systole>"
                           SYSTOLE_FATES="${PROJECT_BINARY_DIR}/mutants.txt")
add_dependencies(systole_mutate systole)
