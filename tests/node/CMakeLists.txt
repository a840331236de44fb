find_program(LANEWORK_NODE node)
if(NOT TARGET lanework_node OR NOT TARGET lanework-llvm OR LANEWORK_SANITIZE OR NOT LANEWORK_NODE
   OR NOT EXISTS ${PROJECT_SOURCE_DIR}/node_modules/lanework)
  message(STATUS "The tests of the npm package are left out: scripts/test installs what they need")
  return()
endif()

function(lanework_node_test name)
  add_test(NAME node_${name} COMMAND ${LANEWORK_NODE} --test-reporter=spec ${CMAKE_CURRENT_SOURCE_DIR}/${name}.test.js)
  set_tests_properties(node_${name} PROPERTIES
    ENVIRONMENT "LANEWORK_NODE_ADDON=$<TARGET_FILE:lanework_node>;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache")
endfunction()

foreach(name bad_input compute mapping model process textures tfjs webidl)
  lanework_node_test(${name})
endforeach()

# The script that it tests packs the release build.
if(PROJECT_BINARY_DIR STREQUAL "${PROJECT_SOURCE_DIR}/build")
  lanework_node_test(package)
endif()
