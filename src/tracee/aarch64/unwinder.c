/* Before version 0.193, libdw stops at a return address that pointer authentication has signed. So
 * we read the registers and the stack for it, and clear the signature's bits in every word. */
#include "tracee/attach/unwinder.h"

#include "tracee/aarch64/state.h"

#include <asm/ptrace.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

enum {
	LINK_REGISTER = 30,
	STACK_POINTER = 31, /* as DWARF numbers it */
};

static const uint32_t load_sigreturn_number = 0xd2801168; /* mov x8, #139 */

/* Of the thread that is being unwound. xrayctl attaches to one at a time. */
static uint64_t signature_bits;

static pid_t list_no_threads(Dwfl *dwfl G_GNUC_UNUSED, void *memory_fd G_GNUC_UNUSED,
			     void **thread G_GNUC_UNUSED)
{
	return 0;
}

static bool accept_thread(Dwfl *dwfl G_GNUC_UNUSED, pid_t tid G_GNUC_UNUSED,
			  void *memory_fd G_GNUC_UNUSED, void **thread)
{
	*thread = NULL;
	return true;
}

static bool read_word(Dwfl *dwfl G_GNUC_UNUSED, Dwarf_Addr address, Dwarf_Word *word, void *pointer)
{
	const int *memory_fd = pointer;

	if (pread(*memory_fd, word, sizeof(*word), (off_t)address) != sizeof(*word))
		return false;
	*word &= ~signature_bits;
	return true;
}

static bool read_registers(Dwfl_Thread *thread, void *unused G_GNUC_UNUSED)
{
	pid_t tid = dwfl_thread_tid(thread);
	struct user_pac_mask masks = { 0 };
	struct user_regs_struct registers;
	Dwarf_Word words[STACK_POINTER + 1];

	if (!xr_cpu_get_regset(tid, NT_PRSTATUS, &registers, sizeof(registers)))
		return false;
	xr_cpu_get_regset(tid, NT_ARM_PAC_MASK, &masks, sizeof(masks));
	signature_bits = masks.insn_mask;
	memcpy(words, registers.regs, sizeof(registers.regs));
	words[LINK_REGISTER] &= ~signature_bits;
	words[STACK_POINTER] = registers.sp;
	dwfl_thread_state_register_pc(thread, registers.pc);
	return dwfl_thread_state_registers(thread, 0, G_N_ELEMENTS(words), words);
}

int xr_unwinder_open(Dwfl *dwfl, int *memory_fd, pid_t tid)
{
	static const Dwfl_Thread_Callbacks callbacks = { .next_thread = list_no_threads,
							 .get_thread = accept_thread,
							 .memory_read = read_word,
							 .set_initial_registers = read_registers };
	/* It tells libdw the processor. The process's own files may all have been deleted. */
	static Elf *our_program;

	if (!our_program)
		our_program = elf_begin(open("/proc/self/exe", O_RDONLY | O_CLOEXEC),
					ELF_C_READ_MMAP, NULL);
	return dwfl_attach_state(dwfl, our_program, tid, &callbacks, memory_fd) ? 0 : -1;
}

/* That code is two instructions in the vDSO, with no unwind table. */
bool xr_unwinder_is_sigreturn(int memory_fd, uint64_t pc)
{
	uint32_t code[3] = { 0 };

	if (pread(memory_fd, code, sizeof(code), (off_t)(pc - sizeof(*code))) < 0)
		return false;
	return (code[0] == load_sigreturn_number && code[1] == XR_SVC_INSTRUCTION) ||
	       (code[1] == load_sigreturn_number && code[2] == XR_SVC_INSTRUCTION);
}
