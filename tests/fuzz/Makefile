# Run from the repository's root, by the script `run`. Only the readers are compiled, a folder at a
# time; whatever else they call comes from the release build's library.
MAKEFLAGS += --no-builtin-rules
CXX := $(shell command -v ccache) clang++-22
CXXFLAGS := -std=c++20 -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -Iinclude -Isrc -Iapps -Itests \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -Wno-deprecated-declarations -MMD -MP
LDLIBS := -Lbuild/release/lib -Wl,-rpath,$(CURDIR)/build/release/lib -lheadrace -lfmt -lxxhash \
  -lpugixml -lgmpxx -lgmp -lcsv -lpng -lz -ljpeg -ltiff -lexif

harnesses := $(wildcard tests/fuzz/*.cpp)
io := $(wildcard apps/io/*.cpp)
jobs := $(wildcard apps/schedule/*.cpp)
xml := apps/faces/cascade.cpp apps/lattice/ildg.cpp $(patsubst %,apps/flux/%.cpp,decimal network sbml)
plan := $(patsubst %,src/plan/%.cpp,cpu_layout fusion layout parts schedule)
stored := src/plan/plan.cpp src/tune/bundle.cpp src/tune/store.cpp

build/fuzz/fuzzer: $(patsubst %,build/fuzz/%.o,harnesses io jobs xml plan stored)
	$(CXX) $(CXXFLAGS) $^ $(LDLIBS) -o $@

build/fuzz/%.o: tests/fuzz/Makefile
	printf '#include "../../%s"\n' $($*) >build/fuzz/$*.cpp
	$(CXX) $(CXXFLAGS) -c build/fuzz/$*.cpp -o $@

-include $(wildcard build/fuzz/*.d)
