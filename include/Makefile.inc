include_HEADERS = include/xrayd.h
pkgconfig_DATA = include/xrayd.pc include/xrayd-gcc.pc
