# The program, the libraries and headers that the manual shows, the manual itself, and their .deb.
include(CMakePackageConfigHelpers)

install(TARGETS systole)

set(libraries base numerics spec ptx tlm memory compute simt device io ir compiler driver device_file
              os verilated embed platform)
list(TRANSFORM libraries PREPEND systole_)
install(TARGETS ${libraries} EXPORT systole)
# Whoever makes a Device can read its settings with load_device().
target_link_libraries(systole_device INTERFACE $<INSTALL_INTERFACE:systole::device_file>)

install(CODE "set(include_folder ${CMAKE_INSTALL_INCLUDEDIR}/systole)
              cmake_path(ABSOLUTE_PATH include_folder BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")")
install(SCRIPT .cmake/install_headers.cmake)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/systole)
configure_file(.cmake/systole-config.cmake.in systole-config.cmake @ONLY)
write_basic_package_version_file(systole-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT systole NAMESPACE systole:: FILE systole-targets.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/systole-config.cmake
               ${PROJECT_BINARY_DIR}/systole-config-version.cmake
        DESTINATION ${package_folder})

# To read and to copy: the program has the presets and the RTL built in.
install(DIRECTORY configs rtl sw/kernels DESTINATION ${CMAKE_INSTALL_DATADIR}/systole
        PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Systole project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
string(CONCAT CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Runs matrix products, networks and CUDA kernels on a simulated device, with\n"
    "real values and cycle counts, and co-simulates its systolic array's RTL.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# RTL is built when it is first run. The rest is for find_package(systole).
set(CPACK_DEBIAN_PACKAGE_DEPENDS "verilator (>= 5.006), g++, zlib1g-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "cmake, pkgconf, libsystemc-dev, libcsv-dev, libicu-dev, libfmt-dev, libhwy-dev, libyaml-cpp-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "iverilog, opensta, slurm-client, yosys")
include(CPack)
