# What `cmake --install` lays out, and the package that `find_package(lanework)` reads.

install(TARGETS lanework_shared EXPORT lanework INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/lanework TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/lanework)
foreach(target lanework_cli lanework-llvm lanework-webgpu)
  if(TARGET ${target})
    install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()

# The library has no public dependency, so its exported target is the whole package.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lanework)
install(EXPORT lanework NAMESPACE lanework:: FILE laneworkConfig.cmake DESTINATION ${package_folder})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(laneworkConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/laneworkConfigVersion.cmake DESTINATION ${package_folder})
