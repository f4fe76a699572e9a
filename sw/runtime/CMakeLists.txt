systole_library(runtime SOURCES host_nodes.cpp preparer.cpp runtime.cpp PUBLIC systole::driver systole::passes)
