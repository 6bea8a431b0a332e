/* The word is a robust futex, so the kernel frees it if we die. A pthread mutex would do that too,
 * but would follow pointers in the segment, which the program can write. */
#include "tracee/patch_lock.h"

#include "patcher/patch.h"
#include "util/errors.h"

#include <sys/syscall.h>
#include <unistd.h>

static void set_robust_list(struct robust_list_head *list)
{
	syscall(SYS_set_robust_list, list, sizeof(*list));
}

int xr_patch_lock_take(struct xr_patch_lock *turn, const struct xr_view *view, unsigned patience_ms,
		       GError **error)
{
	_Atomic uint32_t *word = &view->header->patcher;
	size_t size;

	*turn = (struct xr_patch_lock){ .list = { .list = { &turn->list.list },
						  .list_op_pending = (struct robust_list *)word } };
	syscall(SYS_get_robust_list, 0, &turn->libc_list, &size);
	set_robust_list(&turn->list);
	for (unsigned waited_ms = 0; !xr_patcher_enter(word, (uint32_t)gettid()); waited_ms++) {
		if (waited_ms == patience_ms) {
			set_robust_list(turn->libc_list);
			return xr_fail(error, EBUSY,
				       "cannot patch process %u: it is patching itself, or another "
				       "xrayctl is; try again",
				       view->identity.pid);
		}
		g_usleep(G_TIME_SPAN_MILLISECOND);
	}
	turn->word = word;
	return 0;
}

void xr_patch_lock_release(struct xr_patch_lock *turn)
{
	if (!turn->word)
		return;
	xr_patcher_leave(turn->word);
	set_robust_list(turn->libc_list);
	turn->word = NULL;
}
