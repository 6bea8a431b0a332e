/* relatives.h: reports the events of a forked child that cannot make a segment, as after chroot().
 * The child counts them in a page that all processes forked from one program share. Any of those
 * that has a segment moves the count there, so that its trace shows the loss. The page
 * also counts the children.
 *
 * The page holds only numbers, because a child that has given up its privileges can write to it.
 * These functions use only raw system calls: see sys.h. */
#ifndef XR_PRELOAD_EVENT_RELATIVES_H
#define XR_PRELOAD_EVENT_RELATIVES_H

#include <stdbool.h>
#include <stdint.h>

/* Maps the page, unless this process has inherited it. One thread at a time. */
void xr_relatives_init(void);

/* Counts a forked child that makes a segment. Returns whether very many have done so before it. */
bool xr_relatives_count_child(void);

/* Counts one lost event. `error` is the -errno that kept the process from making a segment. */
void xr_relatives_count_loss(uint32_t pid, int error);

/* Returns the count and resets it. If it is not 0, sets the pid and the error of the latest loss.
 */
uint64_t xr_relatives_take_losses(uint32_t *pid, int *error);

#endif
