systole_test(rtl SOURCES converter_test.cpp mutant_switch.cpp mutations.cpp mutations_test.cpp
                         proofs_test.cpp
             LIBRARIES systole::cosim systole::verilated)

add_executable(systole_mutate EXCLUDE_FROM_ALL mutant_switch.cpp mutate.cpp mutations.cpp)
target_link_libraries(systole_mutate PRIVATE test_support systole::verilated)
target_compile_definitions(systole_mutate PRIVATE SYSTOLE_PROGRAM="$<TARGET_FILE:systole>"
                           SYSTOLE_FATES="${PROJECT_BINARY_DIR}/mutants.txt")
add_dependencies(systole_mutate systole)

# `./dev test` puts cocotb into this environment.
find_program(SYSTOLE_COCOTB_PYTHON python PATHS ${PROJECT_BINARY_DIR}/cocotb/bin NO_DEFAULT_PATH)
if(SYSTOLE_COCOTB_PYTHON)
  add_test(NAME rtl.Core.WorksWithCocotbextAxi
           COMMAND ${SYSTOLE_COCOTB_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/axi_partner.py
                   $<TARGET_FILE:systole> ${CMAKE_CURRENT_BINARY_DIR}/axi_partner)
  add_test(NAME rtl.Core.TakesTheCyclesOfTheFastModel
           COMMAND ${SYSTOLE_COCOTB_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/agreement.py
                   $<TARGET_FILE:systole> pairs 1)
  set_tests_properties(rtl.Core.WorksWithCocotbextAxi rtl.Core.TakesTheCyclesOfTheFastModel
                       PROPERTIES TIMEOUT 600 ENVIRONMENT SYSTOLE_CACHE=${SYSTOLE_TEST_CACHE})
endif()
