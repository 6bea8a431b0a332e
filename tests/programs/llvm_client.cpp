/* A client of LLVM's interface, built against LLVM's own headers. Each argument is a step, NAME or
 * NAME=VALUE, and prints its result. Handlers print what they are called with. */
#include "program.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <xray/xray_interface.h>
#include <xray/xray_log_interface.h>

#if __clang_major__ >= 19
typedef size_t event_type;
#else
typedef uint16_t event_type;
#endif

extern "C" {
TRACED void leaf(void)
{
	KEEP();
}

TRACED void jumps(void)
{
	__attribute__((musttail)) return leaf();
}

TRACED __attribute__((xray_log_args(1))) void with_argument(long argument)
{
	__asm__ volatile("" : : "r"(argument));
	leaf();
	KEEP();
}

/* The calls keep these from being leaves, whose event sleds crash LLVM's runtime. */
TRACED void custom(void)
{
	leaf();
	__xray_customevent("custom", 6);
	KEEP();
}

TRACED void typed(void)
{
	leaf();
	__xray_typedevent(7, "typed", 5);
	KEEP();
}

TRACED void slow(void)
{
	struct timespec pause = { 0, 60000000 };

	leaf();
	nanosleep(&pause, NULL);
}

TRACED void descend(long levels)
{
	if (levels > 1)
		descend(levels - 1);
	KEEP();
}
}

static const char *value;
static const char *mode = "";
static void *library;
static FILE *buffers;

/* Event sleds leave the stack unaligned, and LLVM's runtime passes that on. */
#define HANDLER UNTRACED __attribute__((force_align_arg_pointer)) static void

HANDLER on_call(int32_t id, XRayEntryType type)
{
	printf("  call %#x %d\n", id, type);
}

HANDLER on_call_in_mode(int32_t id, XRayEntryType type)
{
	printf("  mode's call %#x %d\n", id, type);
}

HANDLER on_argument(int32_t id, XRayEntryType type, uint64_t argument)
{
	printf("  call %#x %d %lu\n", id, type, argument);
}

HANDLER on_custom(void *data, size_t size)
{
	printf("  custom %.*s\n", (int)size, (const char *)data);
}

HANDLER on_typed(event_type type, const void *data, size_t size)
{
	printf("  typed %d %.*s\n", (int)type, (int)size, (const char *)data);
}

HANDLER on_buffer(const char *name, XRayBuffer buffer)
{
	if (buffers)
		REQUIRE(fwrite(buffer.Data, buffer.Size, 1, buffers) == 1);
	else
		printf("  buffer of %s: %.*s\n", name, (int)buffer.Size, (const char *)buffer.Data);
}

UNTRACED static XRayLogInitStatus mode_init(size_t size, size_t count, void *text, size_t bytes)
{
	printf("  mode's init %zu %zu '%s' %zu\n", size, count, text ? (char *)text : "-", bytes);
	return XRAY_LOG_INITIALIZING;
}

UNTRACED static XRayLogInitStatus mode_finalize()
{
	return XRAY_LOG_FINALIZING;
}

UNTRACED static XRayLogFlushStatus mode_flush()
{
	return XRAY_LOG_FLUSHING;
}

UNTRACED static XRayBuffer next_letter(XRayBuffer last)
{
	const char *next = last.Data ? (const char *)last.Data + 1 : "abc";

	return *next ? XRayBuffer{ next, 1 } : XRayBuffer{ NULL, 0 };
}

static const XRayLogImpl whole = { mode_init, mode_finalize, on_call_in_mode, mode_flush };
static const XRayLogImpl partial = { mode_init, NULL, on_call_in_mode, mode_flush };

UNTRACED static int32_t number(void)
{
	return (int32_t)strtol(value, NULL, 0);
}

UNTRACED static long print_name(uintptr_t address)
{
	Dl_info found;

	if (address && dladdr((void *)address, &found) && found.dli_saddr == (void *)address)
		printf("  %s\n", found.dli_sname);
	return address != 0;
}

UNTRACED static long save_buffers(void)
{
	REQUIRE(buffers = fopen(value, "w"));

	long status = __xray_log_process_buffers(on_buffer);

	REQUIRE(fclose(buffers) == 0);
	buffers = NULL;
	return status;
}

UNTRACED static long print_mode(void)
{
	const char *current = __xray_log_get_current_mode();

	return printf("  %s\n", current ? current : "none") > 0;
}

UNTRACED static long repeat_leaf(void)
{
	for (int32_t left = number(); left; left--)
		leaf();
	return 0;
}

UNTRACED static void *work_for_ever(void *)
{
	for (;;) {
		with_argument(42);
		usleep(10);
	}
}

UNTRACED static long start_thread(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, work_for_ever, NULL);
}

/* The parent waits, and skips the remaining steps up to "end". */
UNTRACED static char **fork_until_end(char **step)
{
	pid_t child = fork();

	if (child == 0)
		return step;
	await_success(child);
	while (strcmp(*step, "end") != 0)
		step++;
	return step;
}

#define STEP(word, expression)                                                                     \
	if (strcmp(name, word) == 0)                                                               \
	return (long)(expression)

UNTRACED static long run(const char *name)
{
	STEP("work", (jumps(), with_argument(42), 0));
	STEP("custom", (custom(), 0));
	STEP("typed", (typed(), 0));
	STEP("slow", (slow(), 0));
	STEP("descend", (descend(number()), 0));
	STEP("leaf", repeat_leaf());
	STEP("thread", start_thread());
	STEP("open", (library = dlopen(value, RTLD_NOW)) != NULL);
	STEP("plugin", ((long (*)(long))dlsym(library, value))(1));
	STEP("close", dlclose(library));
	STEP("end", (exit(0), 0));
	STEP("abort", (abort(), 0));
	STEP("wait", getchar());

	STEP("start", (__xray_init(), 0));
	STEP("handler", __xray_set_handler(on_call));
	STEP("no_handler", __xray_remove_handler());
	STEP("arg_handler", __xray_set_handler_arg1(on_argument));
	STEP("no_arg_handler", __xray_remove_handler_arg1());
	STEP("custom_handler", __xray_set_customevent_handler(on_custom));
	STEP("no_custom_handler", __xray_remove_customevent_handler());
	STEP("typed_handler", __xray_set_typedevent_handler(on_typed));
	STEP("no_typed_handler", __xray_remove_typedevent_handler());
	STEP("event_type", __xray_register_event_type(&"0123456789"[number()]));
	STEP("patch", value ? __xray_patch_function(number()) : __xray_patch());
	STEP("unpatch", value ? __xray_unpatch_function(number()) : __xray_unpatch());
	STEP("address", print_name(__xray_function_address(number())));
	STEP("max_id", __xray_max_function_id());
#if __clang_major__ >= 22
	int32_t object = value ? number() >> 24 : 0;
	int32_t id = value ? number() & 0xffffff : 0;

	STEP("objects", __xray_num_objects());
	STEP("patch_object", __xray_patch_object(number()));
	STEP("unpatch_object", __xray_unpatch_object(number()));
	STEP("max_id_in", __xray_max_function_id_in_object(number()));
	STEP("patch_in", __xray_patch_function_in_object(id, object));
	STEP("unpatch_in", __xray_unpatch_function_in_object(id, object));
	STEP("address_in", print_name(__xray_function_address_in_object(id, object)));
	STEP("pack", __xray_pack_id(number(), number()));
	STEP("unpack_id", __xray_unpack_function_id(number()));
	STEP("unpack_object", __xray_unpack_object_id(number()));
#endif

	STEP("register", __xray_log_register_mode(value, whole));
	STEP("register_partial", __xray_log_register_mode(value, partial));
	STEP("select", __xray_log_select_mode(mode = value));
	STEP("name", (mode = value, 0));
	STEP("mode", print_mode());
	STEP("impl", (__xray_set_log_impl(whole), 0));
	STEP("partial_impl", (__xray_set_log_impl(partial), 0));
	STEP("no_impl", (__xray_remove_log_impl(), 0));
	STEP("init", __xray_log_init_mode(mode, value));
	STEP("init_bin", __xray_log_init_mode_bin(mode, value, value ? strlen(value) : 0));
	STEP("init_old", __xray_log_init(16384, 10, (void *)value, value ? strlen(value) : 0));
	STEP("finalize", __xray_log_finalize());
	STEP("flush", __xray_log_flushLog());
	STEP("iterator", (__xray_log_set_buffer_iterator(next_letter), 0));
	STEP("no_iterator", (__xray_log_remove_buffer_iterator(), 0));
	STEP("buffers", value ? save_buffers() : __xray_log_process_buffers(on_buffer));
	errno = EINVAL;
	REQUIRE(!"a known step");
}

UNTRACED int main(int, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (char **step = argv + 1; *step; step++) {
		char name[32];
		int length = (int)strcspn(*step, "=");

		snprintf(name, sizeof(name), "%.*s", length, *step);
		value = (*step)[length] ? *step + length + 1 : NULL;
		if (strcmp(name, "fork") == 0)
			step = fork_until_end(step);
		else
			printf("%s: %ld\n", *step, run(name));
	}
	return 0;
}
