/* modes.c: LLVM's log interface. A mode is a named log implementation, such as "xray-fdr". This
 * file keeps the list of modes, and forwards the __xray_log_* calls to the one that is installed.
 * Entries never change and are never freed, so any thread may make these calls, with no lock. */
#include "preload/api/llvm/abi.h"
#include "preload/api/llvm/recorder.h"
#include "preload/loader/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct mode {
	const struct mode *older;
	const char *name; /* NULL for a log that was installed without one */
	const struct xr_llvm_log *log;
};

struct added_mode {
	struct mode mode;
	struct xr_llvm_log log;
	char name[];
};

static const struct mode basic = { NULL, XR_LLVM_BASIC_MODE, &xr_recorder_basic };
static const struct mode fdr = { &basic, XR_LLVM_FDR_MODE, &xr_recorder_fdr };
static const struct mode *_Atomic newest = &fdr;

/* As in LLVM, the name stays set after the mode's implementation has been removed. */
static const char *_Atomic current_name;
static const struct xr_llvm_log *_Atomic installed;
static _Atomic xr_llvm_iterator next_buffer;

static bool is_complete(const struct xr_llvm_log *log)
{
	return log->init && log->finalize && log->on_call && log->flush;
}

/* Searches the list by name or, if `name` is NULL, by implementation. */
static const struct mode *find(const struct mode *mode, const char *name,
			       const struct xr_llvm_log *log)
{
	for (; mode; mode = mode->older) {
		if (name ? mode->name && strcmp(mode->name, name) == 0
			 : memcmp(mode->log, log, sizeof(*log)) == 0)
			break;
	}
	return mode;
}

/* Returns 0, -EEXIST or -ENOMEM. */
static int add(const char *name, const struct xr_llvm_log *log)
{
	size_t name_bytes = name ? strlen(name) + 1 : 0;
	struct added_mode *added = malloc(sizeof(*added) + name_bytes);
	const struct mode *head = atomic_load(&newest);

	if (!added) {
		xr_say("no memory for another log mode");
		return -ENOMEM;
	}
	added->log = *log;
	added->mode = (struct mode){ NULL, name ? memcpy(added->name, name, name_bytes) : NULL,
				     &added->log };
	while (!find(head, name, log)) {
		added->mode.older = head;
		if (atomic_compare_exchange_strong(&newest, &head, &added->mode))
			return 0;
	}
	free(added);
	return -EEXIST;
}

static void install(const struct xr_llvm_log *log)
{
	atomic_store(&installed, log);
	__xray_set_handler(log ? log->on_call : NULL);
	if (!log)
		__xray_remove_handler_arg1();
}

enum xr_llvm_registration __xray_log_register_mode(const char *name, struct xr_llvm_log log)
{
	int error = name && is_complete(&log) ? add(name, &log) : -EINVAL;

	if (error == -EEXIST)
		return XR_LLVM_DUPLICATE_MODE;
	return error ? XR_LLVM_INCOMPLETE_MODE : XR_LLVM_REGISTERED;
}

enum xr_llvm_registration __xray_log_select_mode(const char *name)
{
	const struct mode *mode = name ? find(atomic_load(&newest), name, NULL) : NULL;

	if (!mode)
		return XR_LLVM_MODE_NOT_FOUND;
	atomic_store(&current_name, mode->name);
	install(mode->log);
	return XR_LLVM_REGISTERED;
}

const char *__xray_log_get_current_mode(void)
{
	return atomic_load(&current_name);
}

void __xray_set_log_impl(struct xr_llvm_log log)
{
	if (is_complete(&log))
		add(NULL, &log);

	const struct mode *mode = find(atomic_load(&newest), NULL, &log);

	if (!mode)
		atomic_store(&current_name, NULL);
	install(mode ? mode->log : NULL);
}

void __xray_remove_log_impl(void)
{
	install(NULL);
}

enum xr_llvm_log_state __xray_log_init(size_t buffer_bytes, size_t buffers, void *config,
				       size_t config_bytes)
{
	const struct xr_llvm_log *log = atomic_load(&installed);

	return log ? log->init(buffer_bytes, buffers, config, config_bytes) : XR_LLVM_UNINITIALIZED;
}

enum xr_llvm_log_state __xray_log_init_mode_bin(const char *name, const char *config,
						size_t config_bytes)
{
	const char *current = atomic_load(&current_name);

	if (!name || !config || !current || strcmp(name, current) != 0)
		return XR_LLVM_UNINITIALIZED;
	return __xray_log_init(0, 0, (void *)config, config_bytes);
}

enum xr_llvm_log_state __xray_log_init_mode(const char *name, const char *config)
{
	return __xray_log_init_mode_bin(name, config, 0);
}

enum xr_llvm_log_state __xray_log_finalize(void)
{
	const struct xr_llvm_log *log = atomic_load(&installed);

	return log ? log->finalize() : XR_LLVM_UNINITIALIZED;
}

enum xr_llvm_flush __xray_log_flushLog(void)
{
	const struct xr_llvm_log *log = atomic_load(&installed);

	return log ? log->flush() : XR_LLVM_NOT_FLUSHING;
}

void __xray_log_set_buffer_iterator(xr_llvm_iterator iterator)
{
	atomic_store(&next_buffer, iterator);
}

void __xray_log_remove_buffer_iterator(void)
{
	atomic_store(&next_buffer, NULL);
}

enum xr_llvm_flush __xray_log_process_buffers(void (*process)(const char *mode,
							      struct xr_llvm_buffer buffer))
{
	xr_llvm_iterator next = atomic_load(&next_buffer);
	const char *name = atomic_load(&current_name);
	struct xr_llvm_buffer buffer = { NULL, 0 };

	if (!atomic_load(&installed))
		return XR_LLVM_NOT_FLUSHING;
	if (next == xr_recorder_iterator) {
		xr_recorder_process(name, process);
		return XR_LLVM_FLUSHED;
	}
	while (next && (buffer = next(buffer)).data)
		process(name, buffer);
	return XR_LLVM_FLUSHED;
}
