#include "collector/worker/line_reader.h"

#include "common/test_point.h"
#include "symbols/definition.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	NICENESS = 10, /* a tenth of a busy CPU */
};

/* The path follows it, with its NUL. A binary has the same address in the child as in the worker.
 */
struct answer {
	struct xr_line_question question;
	uint32_t line;
	uint32_t path_bytes;
};

static void write_answer(FILE *out, struct xr_line_question question)
{
	struct answer answer = { .question = question };
	g_autofree char *path = xr_definition_find(question.binary, question.address, &answer.line);

	answer.path_bytes = (uint32_t)strlen(path ? path : "") + 1;
	fwrite(&answer, sizeof(answer), 1, out);
	fwrite(path ? path : "", answer.path_bytes, 1, out);
}

/* Returns what stands for the function's compilation unit, or NULL if it is in none. */
static void *unit_of(struct xr_line_question question)
{
	const Dwarf_Die *unit = xr_binary_unit(question.binary, &question.address);

	return unit ? unit->cu : NULL;
}

static void answer_for_neighbours(FILE *out, struct xr_binary *binary, GHashTable *units)
{
	const GArray *symbols = xr_binary_symbols(binary);

	for (guint i = 0; i < symbols->len; i++) {
		const struct xr_line_question question = {
			binary, g_array_index(symbols, struct xr_symbol, i).address
		};
		void *unit = unit_of(question);

		if (unit && g_hash_table_contains(units, unit))
			write_answer(out, question);
	}
}

static void answer_all(FILE *out, const GArray *questions)
{
	g_autoptr(GHashTable) units = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) binaries = g_hash_table_new(NULL, NULL);
	GHashTableIter all;
	void *binary;

	for (guint i = 0; i < questions->len; i++) {
		const struct xr_line_question question =
			g_array_index(questions, struct xr_line_question, i);

		write_answer(out, question);
		g_hash_table_add(units, unit_of(question));
		g_hash_table_add(binaries, question.binary);
	}
	fflush(out);
	g_hash_table_iter_init(&all, binaries);
	while (g_hash_table_iter_next(&all, &binary, NULL))
		answer_for_neighbours(out, binary, units);
	fflush(out);
}

static G_NORETURN void be_child(int fd, const GArray *questions, pid_t worker)
{
	FILE *out = fdopen(fd, "w");
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	/* The child shares the worker's file locks, which the next worker needs. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "xrayd-lines");
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
	xr_test_point("reading-lines");
	if (out && getppid() == worker)
		answer_all(out, questions);
	_exit(0);
}

bool xr_line_reader_start(struct xr_line_reader *reader, const GArray *questions)
{
	int fd = memfd_create("xrayd-lines", MFD_CLOEXEC);
	pid_t worker = getpid();

	if (fd < 0)
		return false;

	pid_t pid = fork();

	if (pid == 0)
		be_child(fd, questions, worker);
	if (pid < 0)
		close(fd);
	else
		*reader = (struct xr_line_reader){ .pid = pid, .fd = fd };
	return pid > 0;
}

/* The child may be in the middle of an answer, which is then left for the next call. */
static void read_answers(struct xr_line_reader *reader, xr_line_answer_fn *take, void *data)
{
	struct stat status;
	struct answer answer;

	if (fstat(reader->fd, &status) || (size_t)status.st_size <= reader->read_bytes)
		return;

	size_t room = (size_t)status.st_size - reader->read_bytes;
	g_autofree char *bytes = g_malloc(room);
	ssize_t got = pread(reader->fd, bytes, room, (off_t)reader->read_bytes);
	size_t size_bytes = (size_t)MAX(got, 0), at = 0;

	while (size_bytes - at > sizeof(answer)) {
		memcpy(&answer, bytes + at, sizeof(answer));
		if (answer.path_bytes > size_bytes - at - sizeof(answer))
			break;
		take(data, &answer.question, bytes + at + sizeof(answer), answer.line);
		at += sizeof(answer) + answer.path_bytes;
	}
	reader->read_bytes += at;
}

void xr_line_reader_poll(struct xr_line_reader *reader, xr_line_answer_fn *take, void *data)
{
	if (!reader->pid)
		return;

	bool has_ended = waitpid(reader->pid, NULL, WNOHANG) != 0;

	read_answers(reader, take, data);
	if (!has_ended)
		return;
	close(reader->fd);
	reader->pid = 0;
}

void xr_line_reader_stop(struct xr_line_reader *reader)
{
	if (!reader->pid)
		return;
	kill(reader->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(reader->pid, NULL, 0));
	close(reader->fd);
	reader->pid = 0;
}
