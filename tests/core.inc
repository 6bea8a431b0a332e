UNIT_SOURCES += \
	tests/unit/drain.c tests/unit/fake_segment.h \
	tests/unit/options.c \
	tests/unit/patch.c tests/unit/fake_text.h
