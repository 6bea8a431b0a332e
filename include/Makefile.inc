include_HEADERS = include/xrayd.h
pkgconfig_DATA = include/xrayd.pc
if X86_64
pkgconfig_DATA += include/xrayd-gcc.pc
endif
