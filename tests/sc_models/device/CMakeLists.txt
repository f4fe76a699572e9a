systole_test(device
  SOURCES command_processor_test.cpp coordinator_test.cpp core_timing_test.cpp interconnect_test.cpp order_test.cpp
          reset_test.cpp sockets_test.cpp widths_test.cpp
  LIBRARIES systole::embed systole::platform systole::reference test_protocol)
