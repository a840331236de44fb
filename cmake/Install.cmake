# What `cmake --install` lays out, and the package that `find_package(lanework)` reads.

install(TARGETS lanework_shared EXPORT lanework INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/lanework TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/lanework)
foreach(target lanework-llvm lanework-webgpu)
  if(TARGET ${target})
    install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()
if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS lanework_cli)
endif()

# The library has no public dependency, so its exported target and one function are the whole package.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lanework)
install(EXPORT lanework NAMESPACE lanework:: FILE laneworkTargets.cmake DESTINATION ${package_folder})
install(FILES cmake/Kernel.cmake DESTINATION share/cmake/lanework-kernel RENAME lanework-kernel-config.cmake)
file(RELATIVE_PATH to_share ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/lanework ${CMAKE_INSTALL_PREFIX}/share)
file(CONFIGURE OUTPUT package/laneworkConfig.cmake @ONLY CONTENT [[
include(${CMAKE_CURRENT_LIST_DIR}/laneworkTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/@to_share@/cmake/lanework-kernel/lanework-kernel-config.cmake)
]])
install(FILES ${PROJECT_BINARY_DIR}/package/laneworkConfig.cmake DESTINATION ${package_folder})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(laneworkConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/laneworkConfigVersion.cmake DESTINATION ${package_folder})
