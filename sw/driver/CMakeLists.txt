systole_library(driver
  SOURCES driver.cpp launch.cpp launch_image.cpp ring.cpp temporaries.cpp vector_work.cpp
  PUBLIC systole::compiler systole::ptx)
