#include "tracee/attach/inject.h"

#include "common/attach.h"
#include "common/segment.h"
#include "common/test_point.h"
#include "common/units.h"
#include "tracee/clock.h"
#include "tracee/procfs.h"
#include "util/errors.h"

#include <signal.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	LOCK_PATIENCE_MS = 4,
	STUB_PATIENCE_MS = 10000,
	STACK_ALIGNMENT = 16,
};

static uint64_t signal_bit(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

/* If we are killed, the stub's signal is delivered. So choose one that the process will discard,
 * and that it is not keeping blocked to wait for. */
static int choose_done_signal(pid_t tid, uint64_t blocked)
{
	static const int ignored_by_default[] = { SIGURG, SIGWINCH, SIGCHLD };
	uint64_t caught = xr_procfs_status(tid, "SigCgt", 16);
	const uint64_t avoided[] = { caught | blocked, caught };

	for (size_t i = 0; i < G_N_ELEMENTS(avoided); i++) {
		for (size_t k = 0; k < G_N_ELEMENTS(ignored_by_default); k++) {
			if (!(avoided[i] & signal_bit(ignored_by_default[k])))
				return ignored_by_default[k];
		}
	}
	return SIGURG;
}

/* Appends the string, and returns its offset. */
static uint64_t add_string(GByteArray *bytes, const char *text)
{
	uint64_t offset = bytes->len;

	g_byte_array_append(bytes, (const uint8_t *)text, (guint)strlen(text) + 1);
	return offset;
}

/* Writes the stub's frame and its strings below the thread's red zone, and returns their address.
 * Returns 0 if the stack ends there: unlike /proc/PID/mem, this call respects a guard page. */
static uint64_t write_frame(const struct xr_stopped_thread *thread, struct xr_stub_call *call,
			    const char *library, const struct xr_attach_request *request)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	g_byte_array_set_size(bytes, (guint)xr_stub_frame_bytes);
	call->library = add_string(bytes, library);
	call->function = add_string(bytes, XR_ATTACH_FUNCTION);
	call->arguments[0] = XR_SEGMENT_VERSION;
	call->arguments[1] = request->collector;
	call->arguments[2] = request->run;
	call->arguments[3] = add_string(bytes, request->dir);
	call->arguments[4] = add_string(bytes, request->options);

	uint64_t address = (xr_cpu_free_stack(&thread->registers) - bytes->len) / STACK_ALIGNMENT *
			   STACK_ALIGNMENT;
	const struct iovec from = { bytes->data, bytes->len };
	const struct iovec to = { (void *)address, bytes->len };

	call->library += address;
	call->function += address;
	call->arguments[3] += address;
	call->arguments[4] += address;
	memcpy(bytes->data, call, sizeof(*call));
	xr_cpu_fill_frame(bytes->data, thread);
	return process_vm_writev(thread->tid, &from, 1, &to, 1, 0) == (ssize_t)bytes->len ? address
											  : 0;
}

static int read_result(const struct xr_program *program, uint64_t frame, GError **error)
{
	char message[XR_MESSAGE_BYTES] = "";
	struct xr_stub_call call;

	if (pread(program->memory_fd, &call, sizeof(call), (off_t)frame) != sizeof(call))
		return xr_fail(error, ESRCH, "it has ended");
	if (call.error == ETIMEDOUT)
		return -EBUSY;
	if (call.error)
		return xr_fail(error, EIO, "it has no memory for a stack: %s",
			       g_strerror((int)call.error));
	if (!call.message)
		return 0;
	if (pread(program->memory_fd, message, sizeof(message) - 1, (off_t)call.message) < 0)
		return xr_fail_errno(error, "it failed, and we cannot read why");
	return xr_fail(error, EIO, "%s%s", message,
		       strstr(message, XR_LIBRARY) && strstr(message, "Permission denied")
			       ? "; install xrayd where the process's user can read it"
			       : "");
}

static int run_stub(const struct xr_program *program, struct xr_stopped_thread *thread,
		    const struct xr_stub_call *call, uint64_t frame, GError **error)
{
	const struct user_regs_struct original = thread->registers;

	/* Registers before the mask: from here on, the stub will restore both. */
	xr_cpu_enter_stub(&thread->registers, program->stub_address, frame);
	xr_thread_set_registers(thread, &thread->registers);
	xr_test_point("attach-redirected");
	/* A signal that has come since the stop must wait, and then interrupt the original call. */
	xr_thread_set_mask(thread, call->all_signals);
	xr_test_point("attach-masked");

	int result = xr_thread_continue(thread, STUB_PATIENCE_MS);

	if (result == -ESRCH)
		return xr_fail(error, ESRCH, "it has ended");
	if (result || thread->signal != (int)call->done_signal ||
	    xr_cpu_pc(&thread->registers) - program->stub_address >= xr_stub_bytes)
		return -EINPROGRESS;
	xr_test_point("attach-returned");
	result = read_result(program, frame, error);
	/* The mask before the registers, for the same reason. */
	xr_thread_set_mask(thread, call->old_mask);
	xr_test_point("attach-unmasked");
	xr_cpu_leave_stub(thread, &original, program->memory_fd, frame);
	xr_test_point("attach-restored");
	thread->signal = 0;
	return result;
}

int xr_inject(const struct xr_program *program, struct xr_stopped_thread *thread,
	      const char *library, const struct xr_attach_request *request, GError **error)
{
	struct xr_stub_call call = { program->imports, .all_signals = UINT64_MAX };
	uint8_t byte;

	if (pread(program->memory_fd, &byte, 1, (off_t)program->stub_address) != 1 ||
	    xr_thread_get_mask(thread, &call.old_mask))
		return xr_fail(error, ESRCH, "it has ended, or has just run another program");

	int result =
		xr_thread_write_code(thread, program->stub_address, xr_stub_code, xr_stub_bytes);

	if (result)
		return xr_fail(error, EIO, "cannot write to its code: %s", g_strerror(-result));

	uint64_t deadline_ns = xr_clock_ns(CLOCK_REALTIME) + LOCK_PATIENCE_MS * XR_NS_PER_MS;
	int done_signal = choose_done_signal(thread->tid, call.old_mask);

	call.deadline = (struct timespec){ (time_t)(deadline_ns / XR_NS_PER_S),
					   (long)(deadline_ns % XR_NS_PER_S) };
	call.done_signal = (uint64_t)done_signal;
	call.done_mask = signal_bit(done_signal);

	uint64_t frame = write_frame(thread, &call, library, request);

	xr_test_point("attach-written");
	return frame ? run_stub(program, thread, &call, frame, error) : -EAGAIN;
}
