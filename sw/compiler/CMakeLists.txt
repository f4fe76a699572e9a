systole_library(compiler
  SOURCES block_commands.cpp command_writer.cpp core_program.cpp cost_model.cpp mapping.cpp
          planner.cpp readers.cpp reuse.cpp room.cpp vector_plan.cpp wave_sample.cpp
  PUBLIC systole::ir)
