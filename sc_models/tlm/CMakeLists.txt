systole_library(tlm
  SOURCES burst.cpp clock.cpp memory_port.cpp responder.cpp scheduler.cpp
  PUBLIC systole::spec PkgConfig::systemc)
