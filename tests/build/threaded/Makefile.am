noinst_LIBRARIES = libsum.a
libsum_a_SOURCES = sum.cpp
bin_PROGRAMS = threaded
threaded_SOURCES = main.cpp
threaded_LDADD = libsum.a
