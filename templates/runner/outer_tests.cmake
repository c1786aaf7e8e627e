# The start of a CTestTestfile.cmake that stands around a project's own. Where the variable
# crossarm_command_<MD5 of a test's name> is set, it replaces the first word of the test's command.
function(add_test name program)
  string(MD5 key "${name}")
  set(words [["${program}"]])
  if(DEFINED crossarm_command_${key})
    set(words "${crossarm_command_${key}}")
  endif()
  # By number, as ARGN would split an argument at semicolons and drop an empty one.
  foreach(index RANGE ${ARGC})
    if(index GREATER 1 AND index LESS ARGC)
      string(APPEND words " \"\${ARGV${index}}\"")
    endif()
  endforeach()
  cmake_language(EVAL CODE "_add_test(\"\${name}\" ${words})")
endfunction()
