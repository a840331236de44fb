# What a wheel holds besides the Python package itself.

install(TARGETS lanework_cli lanework-llvm RUNTIME DESTINATION lanework LIBRARY DESTINATION lanework)
install(FILES cmake/Kernel.cmake DESTINATION ${SKBUILD_DATA_DIR}/share/cmake/lanework-kernel
        RENAME lanework-kernel-config.cmake)
set_target_properties(lanework_shared PROPERTIES EXCLUDE_FROM_ALL ON)

set(licences ${SKBUILD_METADATA_DIR}/licenses)

# lanework_ship_licence(NAME DEBIAN_PACKAGE) copies the system's licence of code that is linked in or bundled.
function(lanework_ship_licence name package)
  file(GLOB found /usr/share/doc/${package}/copyright /usr/share/licenses/${name}/*)
  if(NOT found)
    message(WARNING "The licence of ${name} was not found: add it before you pass this wheel on")
  endif()
  foreach(link ${found})
    file(REAL_PATH ${link} file)
    install(FILES ${file} DESTINATION ${licences}/${name})
  endforeach()
endfunction()

get_target_property(llvm_version lanework_llvm_libraries VERSION)
string(REGEX MATCH "^[0-9]+" llvm_major ${llvm_version})
lanework_ship_licence(llvm llvm-${llvm_major}-dev)
lanework_ship_licence(cli11 libcli11-dev)
lanework_ship_licence(fmt libfmt-dev)
lanework_ship_licence(libpng libpng-dev)
lanework_ship_licence(nlohmann-json nlohmann-json3-dev)
lanework_ship_licence(utf8proc libutf8proc-dev)
lanework_ship_licence(xxhash libxxhash-dev)
lanework_ship_licence(zstd libzstd1)

file(GLOB nanobind_licence ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_licence} DESTINATION ${licences}/nanobind)

# The hash map inside nanobind has its licence only as the first comment of its headers.
set(robin_map ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h)
if(EXISTS ${robin_map})
  file(READ ${robin_map} header)
  string(FIND "${header}" "#ifndef" end)
  string(SUBSTRING "${header}" 0 ${end} notice)
  file(WRITE ${PROJECT_BINARY_DIR}/robin-map/LICENSE "${notice}")
  install(DIRECTORY ${PROJECT_BINARY_DIR}/robin-map DESTINATION ${licences})
endif()
