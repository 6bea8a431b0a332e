#include "preload/loader/probe.h"

#include "preload/event/contexts.h"
#include "preload/event/cpu.h"
#include "preload/event/state.h"

#include <link.h>
#include <linux/rseq.h>
#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define SME_CAPABILITY (1 << 23) /* HWCAP2_SME, which the headers of glibc 2.34 lack */

const char xr_vdso_clock_name[] = "__kernel_clock_gettime";

/* glibc does not export its guard, so compare a scrambled stack pointer with the real one. */
static __attribute__((noinline)) uintptr_t find_pointer_guard(void)
{
	jmp_buf buffer;
	uintptr_t stack;

	(void)_setjmp(buffer);
	__asm__ volatile("mov %0, sp" : "=r"(stack));
	return buffer->__jmpbuf[XR_JMP_BUF_STACK_SLOT] ^ stack;
}

static int add_tls_bytes(struct dl_phdr_info *object, size_t size, void *total)
{
	(void)size;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *header = &object->dlpi_phdr[i];

		if (header->p_type == PT_TLS)
			*(size_t *)total += header->p_memsz + 2 * header->p_align;
	}
	return 0;
}

void xr_probe_cpu(void)
{
	xr_cpu.has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
	xr_cpu.has_sme = getauxval(AT_HWCAP2) & SME_CAPABILITY;
	xr_cpu.pointer_guard = find_pointer_guard();
	xr_cpu.static_tls_bytes = 0;
	dl_iterate_phdr(add_tls_bytes, &xr_cpu.static_tls_bytes);
	for (size_t i = 0; i < XR_SEQUENCES; i++) {
		xr_sequences[i].rseq_cs_offset =
			xr_config.rseq_offset + (ptrdiff_t)offsetof(struct rseq, rseq_cs);
		xr_sequences[i].thread_offset =
			(char *)&xr_thread - (char *)__builtin_thread_pointer();
	}
}

/* The architecture requires it of the generic timer. */
bool xr_probe_counter(const char *clocksource)
{
	(void)clocksource;
	return true;
}

/* Whether the note in a PT_GNU_PROPERTY segment asks for branch target identification. */
static bool note_has_bti(const uint32_t *note, size_t size_bytes)
{
	const size_t head_words = 4;

	/* Each property is a type, a size, and data that is padded to 8 bytes. */
	for (size_t at = head_words; at + 3 <= size_bytes / 4;
	     at += 2 + (note[at + 1] + 7UL) / 8 * 2) {
		if (note[at] == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
			return note[at + 2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
	}
	return false;
}

int xr_probe_code_protection(const struct xr_target *target)
{
	for (size_t i = 0; i < target->segment_count; i++) {
		const Elf64_Phdr *header = &target->segments[i];

		if (header->p_type == PT_GNU_PROPERTY && getauxval(AT_HWCAP2) & HWCAP2_BTI &&
		    note_has_bti((const void *)(target->bias + header->p_vaddr), header->p_memsz))
			return PROT_READ | PROT_EXEC | PROT_BTI;
	}
	return PROT_READ | PROT_EXEC;
}
