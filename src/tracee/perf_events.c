#include "tracee/perf_events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	/* An ordinary user may lock 512K for each CPU, and then usually 8M for each process. */
	ALL_RINGS_BYTES = 4 << 20,
	LEAST_RING_BYTES = 64 << 10,
	RECORD_WORDS = 8, /* enough for each type that we ask for */
	BUSY_ONE_IN = 16,
	SPARE_DESCRIPTORS = 64, /* left for the rest of the worker */
	MOST_LISTINGS = 8,
};

/* The end of every record, as sample_type asks for it. */
struct record_end {
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
	uint64_t event_id;
};

struct ring {
	int fd;
	struct perf_event_mmap_page *page; /* NULL if the CPU is offline */
	uint64_t last_ns;		   /* of the last record that was read */
};

struct xr_perf_events {
	uint32_t pid;
	unsigned cpus;
	struct ring *rings;
	size_t ring_bytes;
	GArray *fds;
	rlim_t most_fds;
	GHashTable *major_ids; /* of the events that count major faults */
};

static size_t mapping_bytes(const struct xr_perf_events *self)
{
	return self->ring_bytes + (size_t)getpagesize();
}

static GArray *list_threads(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct xr_perf_record));

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		struct xr_perf_record thread = { .tid = (uint32_t)strtoul(name, NULL, 10) };

		g_array_append_val(threads, thread);
	}
	return threads;
}

GArray *xr_perf_thread_states(uint32_t pid)
{
	GArray *threads = list_threads(pid);

	for (unsigned i = 0; i < threads->len; i++) {
		struct xr_perf_record *thread = &g_array_index(threads, struct xr_perf_record, i);
		g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/stat", pid, thread->tid);
		g_autofree char *stat = NULL;
		const char *name_end =
			g_file_get_contents(path, &stat, NULL, NULL) ? strrchr(stat, ')') : NULL;

		if (!name_end || g_str_has_prefix(name_end, ") Z"))
			g_array_remove_index_fast(threads, i--);
		else
			thread->kind = g_str_has_prefix(name_end, ") R") ? XR_PERF_RUNNING
									 : XR_PERF_BLOCKED;
	}
	return threads;
}

/* Returns the descriptor, which `self` owns, or -errno. */
static int open_event(struct xr_perf_events *self, uint32_t tid, unsigned cpu, uint64_t config)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = config,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
		.inherit = 1,
		.inherit_thread = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.task = config == PERF_COUNT_SW_PAGE_FAULTS,
		.context_switch = config == PERF_COUNT_SW_PAGE_FAULTS,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	if (self->fds->len + SPARE_DESCRIPTORS > self->most_fds)
		return -EMFILE;

	int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return -errno;
	g_array_append_val(self->fds, fd);
	return fd;
}

/* The first event of a CPU gets a ring buffer, and the later ones share it. */
static int connect_to_ring(struct xr_perf_events *self, struct ring *ring, int fd)
{
	if (ring->page)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? -errno : 0;

	void *page = mmap(NULL, mapping_bytes(self), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return errno == EPERM ? -ENOMEM : -errno;
	*ring = (struct ring){ .fd = fd, .page = page };
	return 0;
}

static int add_event(struct xr_perf_events *self, uint32_t tid, unsigned cpu, uint64_t config)
{
	int fd = open_event(self, tid, cpu, config);
	uint64_t id;

	if (fd < 0)
		return fd == -ESRCH || fd == -ENODEV ? 0 : fd; /* the thread or the CPU is gone */
	if (config == PERF_COUNT_SW_PAGE_FAULTS_MAJ && ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0)
		g_hash_table_add(self->major_ids, (void *)id);
	return connect_to_ring(self, &self->rings[cpu], fd);
}

static int add_thread(struct xr_perf_events *self, uint32_t tid)
{
	int result = 0;

	for (unsigned cpu = 0; !result && cpu < self->cpus; cpu++) {
		result = add_event(self, tid, cpu, PERF_COUNT_SW_PAGE_FAULTS);
		if (!result)
			result = add_event(self, tid, cpu, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
	}
	return result;
}

/* A thread that starts meanwhile may or may not inherit its creator's events, so it gets its own.
 */
static int add_threads(struct xr_perf_events *self)
{
	g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
	bool found_new = true;
	int result = 0;

	for (unsigned listing = 0; found_new && listing < MOST_LISTINGS; listing++) {
		g_autoptr(GArray) threads = list_threads(self->pid);

		found_new = false;
		for (unsigned i = 0; !result && i < threads->len; i++) {
			uint32_t tid = g_array_index(threads, struct xr_perf_record, i).tid;

			if (g_hash_table_add(added, GUINT_TO_POINTER(tid))) {
				found_new = true;
				result = add_thread(self, tid);
			}
		}
	}
	return result;
}

static void close_events(struct xr_perf_events *self)
{
	for (struct ring *ring = self->rings; ring < self->rings + self->cpus; ring++)
		if (ring->page)
			munmap(g_steal_pointer(&ring->page), mapping_bytes(self));
	for (unsigned i = 0; i < self->fds->len; i++)
		close(g_array_index(self->fds, int, i));
	g_array_set_size(self->fds, 0);
}

void xr_perf_events_close(struct xr_perf_events *self)
{
	if (!self)
		return;
	close_events(self);
	g_array_unref(self->fds);
	g_hash_table_unref(self->major_ids);
	g_free(self->rings);
	g_free(self);
}

static const char *remedy_for(int error)
{
	switch (error) {
	case EMFILE:
		return "it takes two descriptors for each thread and CPU, so raise the collector's "
		       "'ulimit -Hn'";
	case ENOMEM:
		return "raise the collector's 'ulimit -l', or kernel.perf_event_mlock_kb";
	default:
		return "run 'sysctl kernel.perf_event_paranoid=2', and in a container allow that "
		       "system call";
	}
}

static rlim_t raise_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_max;
}

struct xr_perf_events *xr_perf_events_open(uint32_t pid, GError **error)
{
	struct xr_perf_events *self = g_new0(struct xr_perf_events, 1);
	int result;

	self->pid = pid;
	self->cpus = (unsigned)MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
	self->rings = g_new0(struct ring, self->cpus);
	self->ring_bytes = MAX(ALL_RINGS_BYTES >> g_bit_storage(self->cpus - 1), 512 << 10);
	self->fds = g_array_new(FALSE, FALSE, sizeof(int));
	self->most_fds = raise_descriptor_limit();
	self->major_ids = g_hash_table_new(NULL, NULL);
	while ((result = add_threads(self)) == -ENOMEM && self->ring_bytes > LEAST_RING_BYTES) {
		close_events(self);
		self->ring_bytes /= 2;
	}
	if (!result && self->fds->len)
		return self;
	xr_perf_events_close(self);
	if (result)
		g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(-result),
			    "perf_event_open: %s; %s", g_strerror(-result), remedy_for(-result));
	return NULL;
}

/* Returns false for a record that is of no interest. */
static bool classify(const struct xr_perf_events *self, const struct perf_event_header *header,
		     const struct record_end *end, enum xr_perf_kind *kind)
{
	if (header->type == PERF_RECORD_SAMPLE)
		*kind = g_hash_table_contains(self->major_ids, (void *)end->event_id)
				? XR_PERF_MAJOR_FAULT_ENDED
				: XR_PERF_FAULT_BEGAN;
	else if (header->type == PERF_RECORD_EXIT)
		*kind = XR_PERF_EXITED;
	else if (header->type != PERF_RECORD_SWITCH)
		return false;
	else if (header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		*kind = XR_PERF_PREEMPTED;
	else
		*kind = header->misc & PERF_RECORD_MISC_SWITCH_OUT ? XR_PERF_BLOCKED
								   : XR_PERF_RUNNING;
	return true;
}

/* Takes the record at `position`. Returns its size, or 0 if it is later than `until_ns`. */
static size_t read_record(const struct xr_perf_events *self, struct ring *ring, uint64_t position,
			  uint64_t until_ns, GArray *records, struct xr_perf_reading *reading)
{
	const char *data = (const char *)ring->page + ring->page->data_offset;
	uint64_t words[RECORD_WORDS];
	struct perf_event_header header;
	struct record_end end;

	memcpy(&header, data + (position & (self->ring_bytes - 1)), sizeof(header));
	if (header.size > sizeof(words) || header.size < sizeof(header) + sizeof(end))
		return header.size;
	for (size_t at = 0; at < header.size; at += sizeof(*words))
		memcpy((char *)words + at, data + ((position + at) & (self->ring_bytes - 1)),
		       sizeof(*words));
	memcpy(&end, (char *)words + header.size - sizeof(end), sizeof(end));
	if (end.time_ns > until_ns)
		return 0;

	struct xr_perf_record record = { .time_ns = end.time_ns, .tid = end.tid };

	ring->last_ns = end.time_ns;
	if (header.type == PERF_RECORD_LOST)
		reading->dropped += words[2];
	else if (classify(self, &header, &end, &record.kind))
		g_array_append_val(records, record);
	return header.size;
}

static void read_ring(const struct xr_perf_events *self, struct ring *ring, uint64_t until_ns,
		      GArray *records, struct xr_perf_reading *reading)
{
	_Atomic uint64_t *shared_head = (_Atomic uint64_t *)&ring->page->data_head;
	/* Acquire: the records. Pairs with the kernel's store of the head. */
	const uint64_t head = atomic_load_explicit(shared_head, memory_order_acquire);
	const uint64_t tail = ring->page->data_tail;
	uint64_t position = tail;

	for (size_t size = 1; size && position < head; position += size)
		size = read_record(self, ring, position, until_ns, records, reading);
	/* Sequentially consistent: the kernel reuses the space only after we have copied it, and
	 * the load below sees all that it wrote while it had the old tail. */
	atomic_store((_Atomic uint64_t *)&ring->page->data_tail, position);

	uint64_t used_bytes = atomic_load(shared_head) - tail;

	reading->is_busy |= used_bytes > self->ring_bytes / BUSY_ONE_IN;
	if (used_bytes + sizeof(uint64_t) * 2 * RECORD_WORDS > self->ring_bytes)
		reading->complete_ns = MIN(reading->complete_ns, ring->last_ns);
}

static int earliest_first(const void *left, const void *right)
{
	const struct xr_perf_record *a = left, *b = right;

	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

struct xr_perf_reading xr_perf_events_read(struct xr_perf_events *self, uint64_t until_ns,
					   GArray *records)
{
	struct xr_perf_reading reading = { .complete_ns = until_ns };

	g_array_set_size(records, 0);
	for (struct ring *ring = self->rings; ring < self->rings + self->cpus; ring++)
		if (ring->page)
			read_ring(self, ring, until_ns, records, &reading);
	g_array_sort(records, earliest_first);
	return reading;
}
