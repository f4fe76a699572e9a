add_executable(systole command_line.cpp flow_commands.cpp info_commands.cpp kernel_commands.cpp
                       main.cpp memtrace_command.cpp rtl_commands.cpp run_commands.cpp
                       shared_options.cpp signoff_command.cpp sweep_command.cpp
                       sweep_options.cpp)
target_link_libraries(systole PRIVATE systole::explore systole::numerics CLI11::CLI11 fmt::fmt)
add_dependencies(systole systole_embed) # So that building the program is enough to install.
target_compile_definitions(systole PRIVATE SYSTOLE_VERSION="${PROJECT_VERSION}")
