systole_test(cli SOURCES accuracy_cli_test.cpp cli_test.cpp core_cli_test.cpp defaults_test.cpp
                         failures_test.cpp float_stages_test.cpp generate_test.cpp help_test.cpp kernel_test.cpp
                         manual_test.cpp memtrace_test.cpp mma_rtl_cli_test.cpp outputs_test.cpp
                         released_test.cpp rtl_cli_test.cpp signoff_test.cpp trace_test.cpp
                         values_test.cpp
             LIBRARIES systole::cosim systole::import systole::verilated nlohmann_json::nlohmann_json)
target_compile_definitions(cli_test PRIVATE SYSTOLE_PROGRAM="$<TARGET_FILE:systole>")
add_dependencies(cli_test systole)
