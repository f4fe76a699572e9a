systole_test(flow SOURCES export_folder_test.cpp export_test.cpp liberty_test.cpp synth_test.cpp
             LIBRARIES systole::flow nlohmann_json::nlohmann_json)
target_compile_definitions(flow_test PRIVATE SYSTOLE_PROGRAM="$<TARGET_FILE:systole>")
add_dependencies(flow_test systole)
