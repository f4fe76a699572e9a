# The TLM-2.0 base-protocol checker. A test links it and includes watch.h.
add_library(test_protocol STATIC attributes.cpp checker.cpp dmi_rules.cpp payload_life.cpp peek.cpp
            phase_rules.cpp transaction.cpp watch.cpp)
target_include_directories(test_protocol PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_protocol PUBLIC PkgConfig::systemc)
target_compile_options(test_protocol PRIVATE ${SYSTOLE_COLD_FLAGS})

systole_test(protocol
  SOURCES broken_rules_test.cpp legal_traffic_test.cpp scripted_link.cpp
  LIBRARIES systole::platform systole::tlm test_protocol)
