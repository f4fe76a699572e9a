systole_library(report
  SOURCES advice.cpp charts.cpp columns.cpp csv_table.cpp energy.cpp explanation.cpp figures.cpp
          junit.cpp kernel_figures.cpp kernel_page.cpp kernel_records.cpp kernel_tables.cpp
          kernel_words.cpp manual.cpp markup.cpp page_parts.cpp pe_use.cpp records.cpp
          replay_report.cpp roofline.cpp run_page.cpp sweep_advice.cpp sweep_page.cpp tables.cpp
          trace.cpp verification.cpp
  PUBLIC systole::cosim systole::run nlohmann_json::nlohmann_json)
