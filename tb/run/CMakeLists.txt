systole_library(run
  SOURCES extrapolation.cpp kernel_run.cpp layer_job.cpp memory_room.cpp network_job.cpp repeats.cpp
          run.cpp seeded_data.cpp trace_replay.cpp verifier.cpp
  PUBLIC systole::import systole::platform systole::reference
  PRIVATE systole::device)
