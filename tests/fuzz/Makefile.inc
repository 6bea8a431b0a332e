# make fuzz [FUZZ_SECONDS=600] [FUZZ_TARGETS='map units']
#
# Every tests/fuzz/NAME.c is a libFuzzer target. It starts from the files in NAME.seeds/ and uses
# the dictionary NAME.dict, where those exist. Corpora and findings stay in fuzz/ in the build tree.
FUZZ_CC = clang
FUZZ_SECONDS = 600
FUZZ_TARGETS = $(basename $(notdir $(wildcard $(srcdir)/tests/fuzz/*.c)))

fuzz_source = $(srcdir)/tests/fuzz
fuzz_libs = $(subst .,_,$(TESTED_LIBS))
fuzz_sources = $(foreach lib,$(fuzz_libs),$($(lib)_SOURCES))
fuzz_objects = $(patsubst %,fuzz/%.o,$(basename $(filter %.c %.cpp,$(fuzz_sources))))
fuzz_compile = $(FUZZ_CC) $(DEFS) $(AM_CPPFLAGS) $(foreach lib,$(fuzz_libs),$($(lib)_CPPFLAGS)) \
	$(TOOL_CFLAGS) -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

fuzz/%.o: %.c $(filter %.h,$(fuzz_sources))
	@$(MKDIR_P) $(@D)
	$(AM_V_CC)$(fuzz_compile) -c -o $@ $<

fuzz/%.o: %.cpp
	@$(MKDIR_P) $(@D)
	$(AM_V_CXX)$(fuzz_compile) -std=c++17 -DNDEBUG -fno-sanitize=vptr,function -c -o $@ $<

fuzz/product.a: $(fuzz_objects)
	$(AM_V_AR)rm -f $@ && $(AR) qcs $@ $^

.PRECIOUS: fuzz/%.fuzzer
fuzz/%.fuzzer: tests/fuzz/%.c fuzz/product.a
	$(AM_V_CCLD)$(fuzz_compile) -o $@ $^ $(TOOL_LIBS)

fuzz-%: fuzz/%.fuzzer
	@$(MKDIR_P) fuzz/$*.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=fuzz/$*. $(addprefix -dict=,$(wildcard $(fuzz_source)/$*.dict)) \
		fuzz/$*.corpus $(wildcard $(fuzz_source)/$*.seeds)

fuzz-elf: fuzz/elf.corpus/small.elf
fuzz/elf.corpus/small.elf: tests/fuzz/elf_seed.cpp
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(FUZZ_CC) -O1 -g -fxray-instrument -fxray-instruction-threshold=1 -fPIC -shared \
		-nostdlib -Wl,-z,noseparate-code,-z,norelro -o $@ $<

.PHONY: fuzz
fuzz: $(addprefix fuzz-,$(FUZZ_TARGETS))

clean-local:
	rm -rf fuzz

EXTRA_DIST += tests/fuzz
