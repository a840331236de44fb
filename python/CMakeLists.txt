find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(lanework_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  src/array.cpp src/call.cpp src/interrupt.cpp src/module.cpp src/operands.cpp src/ops.cpp src/outputs.cpp
  src/packed_trace.cpp src/parameter.cpp src/records.cpp src/sampler.cpp src/values.cpp)
target_link_libraries(lanework_python PRIVATE lanework_ops lanework_check lanework_host)
target_link_options(lanework_python PRIVATE LINKER:--exclude-libs,ALL)
set(package ${PROJECT_BINARY_DIR}/python/lanework)
set_target_properties(lanework_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS lanework_python LIBRARY DESTINATION lanework)
  return()
endif()

# These links make PYTHONPATH=build/python find a complete package.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS lanework/*.py lanework/*.pyi lanework/py.typed)
foreach(file ${sources} ${PROJECT_BINARY_DIR}/lanework ${PROJECT_BINARY_DIR}/liblanework-llvm.so)
  get_filename_component(name ${file} NAME)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
