systole_library(base
  SOURCES text.cpp thread_pool.cpp
  PRIVATE Threads::Threads)
