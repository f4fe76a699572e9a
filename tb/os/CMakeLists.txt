systole_library(os
  SOURCES fingerprint.cpp interruption.cpp output_file.cpp process.cpp progress_bar.cpp scratch.cpp
          watchdog.cpp
  PUBLIC systole::base
  PRIVATE Threads::Threads)
