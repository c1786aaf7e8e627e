# Read after ONNX Runtime's project(): what it would otherwise download or find by hand.

add_library(crossarm_mp11 INTERFACE)
target_include_directories(crossarm_mp11 SYSTEM INTERFACE "${CROSSARM_MP11}")
add_library(Boost::mp11 ALIAS crossarm_mp11)

# It links these two by name, and calls nothing of the second.
if(onnxruntime_USE_ACL)
  find_package(${CROSSARM_ACL} REQUIRED CONFIG)
  add_library(arm_compute INTERFACE IMPORTED)
  target_link_libraries(arm_compute INTERFACE ${CROSSARM_ACL}::${CROSSARM_ACL})
  add_library(arm_compute_graph INTERFACE IMPORTED)
endif()

# Most of its files spend half their time on the same headers.
function(crossarm_precompile target)
  list(TRANSFORM ARGN REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<core/\\0$<ANGLE-R>>")
  target_precompile_headers(onnxruntime_${target} PRIVATE ${ARGN})
endfunction()

function(crossarm_precompile_all)
  set(common framework/op_kernel.h framework/tensorprotoutils.h graph/graph_viewer.h)
  foreach(target IN ITEMS framework optimizer)
    crossarm_precompile(${target} ${common})
  endforeach()
  crossarm_precompile(providers ${common} platform/threadpool.h providers/common.h util/math_cpuonly.h)
endfunction()
cmake_language(DEFER CALL crossarm_precompile_all)

# As in the library. Or it would want the ACL operators of kernels that were left out.
cmake_language(DEFER CALL target_link_options onnx_test_runner PRIVATE LINKER:--gc-sections)
