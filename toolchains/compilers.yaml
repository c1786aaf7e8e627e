# The first one that has pins for a machine and an architecture is the default there.
format: 1
compilers:
  gcc-14: {glibcxx: 3.4.33}
  gcc-15: {glibcxx: 3.4.34}
