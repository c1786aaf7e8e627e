CXX = g++
CXXFLAGS = -Wall -pthread

threaded: main.o libsum.a
	$(CXX) $(CXXFLAGS) -o $@ $^

libsum.a: sum.o
	$(AR) rcs $@ $^
