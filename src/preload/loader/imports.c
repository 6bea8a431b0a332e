#include "preload/loader/imports.h"

#include "preload/event/sys.h"
#include "preload/loader/text.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

_Static_assert(offsetof(struct xr_redirect, target) == XR_REDIRECT_TARGET, "");
_Static_assert(offsetof(struct xr_redirect, stub) == XR_REDIRECT_STUB, "");
_Static_assert(offsetof(struct xr_redirect, data) == XR_REDIRECT_DATA, "");
_Static_assert(sizeof(struct xr_redirect) == XR_REDIRECT_BYTES, "");

/* Each thunk passes the entry of xr_redirects that has its own index. */
extern const uint8_t xr_thunks[XR_MAX_REDIRECTS][XR_THUNK_BYTES];
extern const uint8_t xr_testing_thunks[XR_MAX_REDIRECTS][XR_TESTING_THUNK_BYTES];
struct xr_redirect xr_redirects[XR_MAX_REDIRECTS];
static size_t redirect_count;

/* The entry of the thunk at that address, or NULL if it is no thunk. */
static const struct xr_redirect *entry_of_thunk(uintptr_t address)
{
	uintptr_t plain = address - (uintptr_t)xr_thunks;
	uintptr_t testing = address - (uintptr_t)xr_testing_thunks;

	if (plain < sizeof(xr_thunks))
		return &xr_redirects[plain / XR_THUNK_BYTES];
	return testing < sizeof(xr_testing_thunks) ? &xr_redirects[testing / XR_TESTING_THUNK_BYTES]
						   : NULL;
}

/* The protection that the dynamic linker gave this page of the image. */
static int protection_of(const struct xr_image *image, uintptr_t address)
{
	int protection = PROT_NONE;

	for (size_t i = 0; i < image->header_count; i++) {
		const Elf64_Phdr *header = &image->headers[i];
		uintptr_t start = image->bias + header->p_vaddr;
		uintptr_t end = start + header->p_memsz;

		/* A last page that is only partly RELRO stays writable. */
		if (header->p_type == PT_GNU_RELRO && address >= start &&
		    address < end - end % xr_page_bytes())
			return PROT_READ;
		if (header->p_type == PT_LOAD && address >= start && address < end)
			protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
				     (header->p_flags & PF_X ? PROT_EXEC : 0);
	}
	return protection;
}

/* Not through /proc/self/mem, which does not promise to write the word in one piece. */
static int store(const struct xr_image *image, uintptr_t address, uintptr_t value)
{
	int protection = protection_of(image, address);
	bool is_writable = protection & PROT_WRITE;
	uintptr_t page = address - address % xr_page_bytes();
	long error = is_writable ? 0 : xr_sys(mprotect, page, 1, protection | PROT_WRITE);

	if (error)
		return (int)error;
	/* Release: a thread that jumps through the slot finds the xr_redirect filled in. */
	atomic_store_explicit((_Atomic uintptr_t *)address, value, memory_order_release);
	return is_writable ? 0 : (int)xr_sys(mprotect, page, 1, protection);
}

/* Returns the entry to use for `wanted`, filled in, or NULL. A shared entry is never reused, since
 * the program may have kept its thunk's address. A lazy slot's is, once its object has gone. */
static struct xr_redirect *find_entry(const struct xr_redirect *wanted)
{
	struct xr_redirect *entry = NULL;

	for (size_t i = 0; i < redirect_count && !entry; i++) {
		if (memcmp(&xr_redirects[i], wanted, sizeof(*wanted)) == 0)
			return &xr_redirects[i];
		if (wanted->lazy_slot && xr_redirects[i].lazy_slot == wanted->lazy_slot)
			entry = &xr_redirects[i];
	}
	if (!entry && redirect_count < XR_MAX_REDIRECTS)
		entry = &xr_redirects[redirect_count++];
	for (size_t i = 0; i < redirect_count && !entry; i++) {
		if (xr_redirects[i].lazy_slot && !xr_text_is_loaded(xr_redirects[i].lazy_slot))
			entry = &xr_redirects[i];
	}
	if (entry)
		*entry = *wanted;
	return entry;
}

static int redirect(const struct xr_image *image, const Elf64_Rela *relocation,
		    const struct xr_import_rule *rule)
{
	bool is_call_only = xr_import_is_call_only(relocation);
	bool is_address = xr_import_is_address(relocation);
	uintptr_t slot = image->bias + relocation->r_offset;
	uintptr_t start;
	size_t size = xr_image_span(image, &start);
	bool was_moved = slot - (uintptr_t)xr_redirects < sizeof(xr_redirects);

	if (was_moved || !(is_call_only || (is_address && rule->may_change_address)))
		return 0;
	if (!xr_text_is_loaded(slot))
		return -EAGAIN;

	/* Relaxed: if another thread binds the slot meanwhile, either value leads to the target. */
	uintptr_t target = atomic_load_explicit((_Atomic uintptr_t *)slot, memory_order_relaxed);

	if (!target || target == (uintptr_t)rule->stub || entry_of_thunk(target))
		return 0;

	/* Until it is bound, a slot points into the image's own PLT. */
	bool is_lazy = is_call_only && target - start < size;
	struct xr_redirect *entry = find_entry(
		&(struct xr_redirect){ target, rule->stub, rule->data, is_lazy ? slot : 0 });
	int error = entry ? 0 : -ENOSPC;

	if (!error && is_lazy)
		error = store(image, (uintptr_t)&relocation->r_offset,
			      (uintptr_t)&entry->target - image->bias);
	if (error)
		return error;
	return store(image, slot,
		     (uintptr_t)(rule->tests_first ? xr_testing_thunks[entry - xr_redirects]
						   : xr_thunks[entry - xr_redirects]));
}

int xr_imports_redirect(const struct xr_image *image, const struct xr_import_rule *rules,
			size_t rule_count)
{
	struct xr_import_walk walk = { 0 };
	int last_error = 0;

	while (xr_image_next_import(image, &walk)) {
		for (const struct xr_import_rule *rule = rules; rule < rules + rule_count; rule++) {
			if (*rule->name != *walk.name || strcmp(rule->name, walk.name) != 0)
				continue;

			int error = redirect(image, walk.relocation, rule);

			last_error = error ? error : last_error;
		}
	}
	return last_error;
}

static void restore(const struct xr_image *image, const Elf64_Rela *relocation, void (*stub)(void))
{
	uintptr_t slot = image->bias + relocation->r_offset;
	bool was_moved = slot - (uintptr_t)xr_redirects < sizeof(xr_redirects);

	if (was_moved)
		slot = ((const struct xr_redirect *)(slot - XR_REDIRECT_TARGET))->lazy_slot;

	const struct xr_redirect *entry = entry_of_thunk(*(const uintptr_t *)slot);

	if (!entry || entry->stub != stub)
		return;
	if (!was_moved || store(image, (uintptr_t)&relocation->r_offset, slot - image->bias) == 0)
		store(image, slot, entry->target);
}

void xr_imports_restore(const struct xr_image *image, void (*stub)(void))
{
	for (struct xr_import_walk walk = { 0 }; xr_image_next_import(image, &walk);) {
		if (xr_import_is_call_only(walk.relocation) ||
		    xr_import_is_address(walk.relocation))
			restore(image, walk.relocation, stub);
	}
}

/* The address of the image's next GOT slot for `name`, or NULL. */
static const uintptr_t *next_slot(const struct xr_image *image, struct xr_import_walk *walk,
				  const char *name)
{
	while (xr_image_next_import(image, walk)) {
		if ((xr_import_is_call_only(walk->relocation) ||
		     xr_import_is_address(walk->relocation)) &&
		    strcmp(walk->name, name) == 0)
			return (const uintptr_t *)(image->bias + walk->relocation->r_offset);
	}
	return NULL;
}

uintptr_t xr_imports_target(const struct xr_image *image, const char *name)
{
	const uintptr_t *slot = next_slot(image, &(struct xr_import_walk){ 0 }, name);

	return slot ? *slot : 0;
}

int xr_imports_bind(const struct xr_image *image, const char *name, uintptr_t function)
{
	struct xr_import_walk walk = { 0 };
	int error = 0;

	for (const uintptr_t *slot; !error && (slot = next_slot(image, &walk, name));) {
		if (*slot != function)
			error = xr_text_is_loaded((uintptr_t)slot)
					? store(image, (uintptr_t)slot, function)
					: -EAGAIN;
	}
	return error;
}
