systole_library(driver
  SOURCES allocator.cpp driver.cpp launch.cpp launch_image.cpp ring.cpp
  PUBLIC systole::compiler systole::ptx)
