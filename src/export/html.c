/* html.c: writes a report as one HTML page that needs no network. The page holds its data as JSON,
 * and page.js draws it. */
#include "analysis/profile.h"
#include "export/export.h"
#include "util/quote.h"
#include "util/text.h"

#include <inttypes.h>
#include <math.h>

#define EMBED(name, file)                                                                          \
	__asm__(".pushsection .rodata\n" name ": .incbin \"" XR_PAGE_DIR "/" file "\"\n"           \
		".byte 0\n.popsection")

EMBED("xr_page_html", "page.html");
EMBED("xr_page_css", "page.css");
EMBED("xr_page_js", "page.js");

__attribute__((visibility("hidden"))) extern const char xr_page_html[], xr_page_css[], xr_page_js[];

enum {
	SLOWEST_CALLS = 5, /* of each function */
	BARS_PER_DOUBLING = 2,
};

struct slow_call {
	uint64_t duration_ns;
	uint64_t start_ns;
	const struct xr_thread *thread;
};

struct slow_calls {
	struct slow_call calls[SLOWEST_CALLS]; /* the slowest first */
};

struct page {
	struct xr_output *out;
	struct xr_trie *trie;
	struct xr_profile profile;
	GArray *slowest; /* struct slow_calls, by function */
};

static void take_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	xr_merge_enter(((struct page *)data)->trie, thread, call);
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct page *page = data;
	struct slow_call *calls =
		XR_SLOT(page->slowest, struct slow_calls, call->function->index)->calls;
	struct slow_call slow = { call->end_ns - xr_call_entered_ns(call), xr_call_entered_ns(call),
				  thread };
	unsigned place = SLOWEST_CALLS - 1;

	xr_merge_exit(page->trie, thread, call);
	xr_profile_add_exit(&page->profile, thread, call);
	if (slow.duration_ns <= calls[place].duration_ns || !xr_call_is_timed(call))
		return;
	for (; place > 0 && calls[place - 1].duration_ns < slow.duration_ns; place--)
		calls[place] = calls[place - 1];
	calls[place] = slow;
}

static void take_stray_exit(void *data, struct xr_thread *thread, const struct xr_call *call)
{
	xr_profile_add_stray_exit(&((struct page *)data)->profile, thread, call);
}

/* Writes a JSON string with '<' escaped, so that no text can end the script element around it. */
static void write_string(struct xr_output *out, const char *before, const char *text)
{
	g_autofree char *safe = xr_text_safe(text);
	g_autofree char *quoted = xr_quote_json(safe);
	g_autoptr(GString) inert = g_string_new(quoted);

	g_string_replace(inert, "<", "\\u003c", 0);
	xr_output_printf(out, "%s%s", before, inert->str);
}

static unsigned bar_of(uint64_t duration_ns)
{
	return (unsigned)(BARS_PER_DOUBLING * log2((double)MAX(duration_ns, 1)));
}

static void write_histogram(struct xr_output *out, struct xr_histogram *durations)
{
	uint64_t bars[64 * BARS_PER_DOUBLING + 1] = { 0 }, value, count;
	unsigned first = bar_of(durations->min);

	for (size_t position = 0; xr_histogram_next(durations, &position, &value, &count);)
		bars[bar_of(value)] += count;
	xr_output_printf(out, ",\"firstBar\":%u,\"bars\":[", first);
	for (unsigned i = first; durations->count && i <= bar_of(durations->max); i++)
		xr_output_printf(out, "%s%" PRIu64, i > first ? "," : "", bars[i]);
	xr_output_text(out, "]");
}

static void write_slowest(const struct page *page, const struct xr_function *function)
{
	const struct slow_call *calls =
		XR_SLOT(page->slowest, struct slow_calls, function->index)->calls;

	xr_output_text(page->out, ",\"slowest\":[");
	for (unsigned i = 0; i < SLOWEST_CALLS && calls[i].thread; i++)
		xr_output_printf(page->out, "%s[%" PRIu64 ",%" PRIu64 ",%u,%u]", i ? "," : "",
				 calls[i].duration_ns, calls[i].start_ns,
				 calls[i].thread->process->pid, calls[i].thread->tid);
	xr_output_text(page->out, "]");
}

static void write_function(const struct page *page, struct xr_stats *stats)
{
	struct xr_histogram *durations = &stats->durations;

	xr_output_printf(page->out,
			 "{\"index\":%u,\"calls\":%" PRIu64 ",\"total\":%" PRIu64
			 ",\"self\":%" PRIu64 ",\"p50\":%" PRIu64 ",\"p99\":%" PRIu64
			 ",\"max\":%" PRIu64 ",\"unfinished\":%" PRIu64 ",\"muted\":%d",
			 stats->function->index, stats->calls, stats->total_ns, stats->self_ns,
			 xr_histogram_percentile(durations, 50),
			 xr_histogram_percentile(durations, 99), durations->max,
			 stats->unfinished_calls, stats->function->muted);
	write_string(page->out, ",\"name\":", stats->function->label);
	write_histogram(page->out, durations);
	write_slowest(page, stats->function);
	xr_output_text(page->out, "}");
}

/* Four numbers for each stack, parents first: depth, function, calls and self time. The function
 * of folded stacks is -1. */
static void write_stacks(const struct page *page)
{
	const struct xr_node *root = page->trie->root;
	const char *comma = "";

	for (const struct xr_branch *branch = xr_trie_next(root, root); branch;
	     branch = xr_trie_next(root, &branch->node), comma = ",")
		xr_output_printf(page->out, "%s%u,%d,%" PRIu64 ",%" PRIu64, comma,
				 branch->node.depth,
				 (int)xr_export_index(xr_branch_function(branch)) - 1,
				 branch->calls, branch->self_ns);
}

static void write_data(const struct page *page, const struct xr_export *export)
{
	const struct xr_trace *trace = export->trace;
	g_autoptr(GPtrArray) caveats = export->list_caveats(trace);
	g_autoptr(GPtrArray) rows = xr_profile_rows(&page->profile);
	g_autofree char *title = xr_export_title(trace);

	write_string(page->out, "{\"title\":", title);
	write_string(page->out,
		     ",\"started\":", trace->origin_ns ? xr_format_utc(trace->origin_ns).text : "");
	xr_output_printf(page->out,
			 ",\"events\":%" PRIu64 ",\"lost\":%" PRIu64
			 ",\"barsPerDoubling\":%d,\"notes\":[",
			 trace->counts.events, trace->counts.lost_events, BARS_PER_DOUBLING);
	for (unsigned i = 0; i < caveats->len; i++)
		write_string(page->out, i ? "," : "", caveats->pdata[i]);
	xr_output_text(page->out, "],\"functions\":[");
	for (unsigned i = 0; i < rows->len; i++) {
		xr_output_text(page->out, i ? ",\n" : "\n");
		write_function(page, rows->pdata[i]);
	}
	xr_output_text(page->out, "],\n\"stacks\":[");
	write_stacks(page);
	xr_output_text(page->out, "]}");
}

bool xr_export_html(const struct xr_export *export, GError **error)
{
	static const struct xr_call_visitor visitor = { take_entry, take_exit,
							.stray_exit = take_stray_exit };
	g_autoptr(GArray) slowest = xr_slots_new(sizeof(struct slow_calls), NULL);
	struct page page = { export->out, xr_merge_new(), .slowest = slowest };
	bool good = xr_calls_read(export->trace, &visitor, &page, error);

	if (good) {
		xr_merge_finish(page.trie);
		xr_merge_note_folding(page.trie, export->trace);
		xr_output_printf(
			page.out,
			"%s<style>\n%s</style>\n<script type=\"application/json\" id=\"data\">",
			xr_page_html, xr_page_css);
		write_data(&page, export);
		xr_output_printf(page.out, "</script>\n<script>\n%s</script>\n", xr_page_js);
	}
	xr_trie_free(page.trie);
	xr_profile_fini(&page.profile);
	return good;
}
