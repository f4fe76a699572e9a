add_executable(systole arguments.cpp choices.cpp commands.cpp kernel_commands.cpp main.cpp
                       memtrace_command.cpp rtl_commands.cpp signoff_command.cpp sweep_choices.cpp
                       sweep_command.cpp)
target_link_libraries(systole PRIVATE systole::explore systole::numerics CLI11::CLI11 fmt::fmt)
add_dependencies(systole systole_embed) # So that building the program is enough to install.
target_compile_definitions(systole PRIVATE SYSTOLE_VERSION="${PROJECT_VERSION}")
