/* Loads, calls and unloads two plugins in turn (found by RUNPATH), so they reuse one address range.
 * Extra flags: -ldl -Wl,-rpath,$ORIGIN. Also build this file beside the program with -fPIC -shared:
 * -DPLUGIN=plugin_a as libplugin_a.so, and -DPLUGIN=plugin_b as libplugin_b.so.
 * Right result: exit 0, stdout "ok dlopen_reuse", calls: use_plugin 2, plugin_a 100, plugin_b 200.
 */
#ifdef PLUGIN
__attribute__((noinline)) int PLUGIN(int x)
{
	return x + 1;
}
#else
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

__attribute__((noinline)) int use_plugin(const char *file, const char *name, int calls)
{
	void *library = dlopen(file, RTLD_NOW);
	void *symbol = library ? dlsym(library, name) : NULL;
	if (!symbol)
		return printf("FAIL %s\n", dlerror()), 1;
	int (*step)(int);
	int value = 0;
	memcpy(&step, &symbol, sizeof step);
	for (int i = 0; i < calls; i++)
		value = step(value);
	return dlclose(library) || value != calls;
}

int main(void)
{
	if (use_plugin("libplugin_a.so", "plugin_a", 100))
		return 1;
	if (use_plugin("libplugin_b.so", "plugin_b", 200))
		return 1;
	puts("ok dlopen_reuse");
	return 0;
}
#endif
