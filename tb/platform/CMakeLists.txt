systole_library(platform
  SOURCES axi_bridge.cpp bridged_core.cpp core_factory.cpp engine_factory.cpp host.cpp
          mma_factory.cpp platform.cpp simulated_device.cpp simulation_context.cpp vector_bridge.cpp
  PUBLIC systole::driver systole::verilated
  PRIVATE systole::device)

# For other people's platforms.
systole_library(embed SOURCES thread_host.cpp PUBLIC systole::device systole::driver)
