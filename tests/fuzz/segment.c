/* The segment reader: whatever is written over a good segment, a worker survives it, and every file
 * that it writes opens. The input is a list of edits: an area, an offset in it, and 4 bytes. */
#include "fuzz.h"

#include "../unit/fake_segment.h"
#include "tracee/monitor.h"

enum {
	EDIT_BYTES = 7
};

static void fill(struct fake *fake)
{
	for (uint32_t number = 1; number <= 3; number++) {
		struct fake_thread thread = { { .thread = number, .tid = 100 + number },
					      .tsc = 1000 };

		for (uint32_t i = 0; i < 8; i++) {
			fake_emit(fake, &thread, xr_fdr_word(i + 1, XR_FDR_ENTER), 10);
			fake_emit(fake, &thread, xr_long_word(XR_LONG_CUSTOM_EVENT + i % 7, i), 10);
			if (i == 4)
				fake_next_block(fake, &thread);
			fake_emit(fake, &thread,
				  xr_fdr_word(i + 1, i % 2 ? XR_FDR_EXIT : XR_FDR_ENTER), 10 * i);
		}
	}
}

static void edit(struct fake *fake, const uint8_t *bytes)
{
	const struct xr_segment *segment = &fake->segment;
	struct xr_header *header = segment->header;
	const struct {
		void *start;
		size_t size;
	} areas[] = {
		{ header, 128 },
		{ &header->sequence, 32 },
		{ &header->commits, 8 },
		{ &header->commit[bytes[0] / 8 % 2], 96 },
		{ segment->modules, 256 },
		{ segment->blocks, segment->block_count * sizeof(struct xr_block) },
		{ xr_block_data(segment, bytes[0] / 8U % segment->block_count), 512 },
		{ header, FAKE_BUFFER_BYTES / 2 },
	};
	size_t area = bytes[0] % G_N_ELEMENTS(areas);

	memcpy((uint8_t *)areas[area].start + (size_t)(bytes[1] | bytes[2] << 8) % areas[area].size,
	       bytes + 3, 4);
}

static void collect(struct fake *fake, bool compress, enum xr_drain_level reach)
{
	static struct fake_collector collector;
	static struct xr_monitor monitor;

	/* A program's own log could be anywhere, and this must write to its own folder only. */
	fake->segment.header->identity.flags &= ~(uint32_t)XR_SEGMENT_LINKED;
	fake->segment.header->identity.pid = 0;
	if (!fake_collector_open(&collector, fake, compress))
		return;
	xr_monitor_init(&monitor, &collector.modules);
	xr_monitor_poll(&monitor);
	xr_monitor_fini(&monitor);
	xr_drain_run(&collector.drain, reach, NULL);
	fake_collector_close(&collector);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const options[] = { "", "min_duration=50ns", "max_depth=2",
					       "min_duration=50ns max_depth=3" };
	struct fake fake;

	if (size == 0)
		return 0;
	fake_open(&fake, options[data[0] % 4]);
	fake.segment.header->mode = data[0] & 4 ? XR_MODE_BASIC : XR_MODE_STREAM;
	fill(&fake);
	for (size_t at = 1; at + EDIT_BYTES <= size; at += EDIT_BYTES)
		edit(&fake, data + at);
	if (data[0] & 8)
		collect(&fake, false, XR_DRAIN_STREAM);
	collect(&fake, data[0] >> 4 == 15, XR_DRAIN_FINAL);
	fake_read_back(&fake, &(struct xr_call_visitor){ 0 }, NULL);
	fake_close(&fake);
	return 0;
}
