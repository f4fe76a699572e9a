systole_library(device_file SOURCES device_file.cpp scalesim_config.cpp PUBLIC systole::io)
