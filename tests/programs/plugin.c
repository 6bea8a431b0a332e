/* A shared library. NAME is its function, and its constructor and destructor are traced too. */
#include "program.h"

#ifndef NAME
#define NAME plugin
#endif

TRACED __attribute__((constructor)) static void plugin_loads(void)
{
	KEEP();
}

TRACED __attribute__((destructor)) static void plugin_unloads(void)
{
	KEEP();
}

TRACED long NAME(long x)
{
	return x + 1;
}
