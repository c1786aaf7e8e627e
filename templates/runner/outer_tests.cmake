# The start of a CTestTestfile.cmake that stands around a project's own. It puts the script
# ${crossarm_gate} and the test's name before each test's command.
function(add_test name)
  set(words "")
  # By number, as ARGN would split an argument at semicolons and drop an empty one.
  foreach(index RANGE ${ARGC})
    if(index LESS ARGC)
      string(APPEND words " \"\${ARGV${index}}\"")
    endif()
  endforeach()
  cmake_language(EVAL CODE "_add_test(\"\${name}\" \"\${crossarm_gate}\" ${words})")
endfunction()
