#include "util/paged_array.h"

#include "util/stream.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
	PAGE_WORDS = 256,
	PAGE_BYTES = PAGE_WORDS * sizeof(uint64_t),
	PAGES_IN_MEMORY = (2 << 20) / PAGE_BYTES,
	CACHED_PAGES = 128,
	ARRAY_STRIDE = 37, /* between the places in the cache of two arrays' first pages */
};

/* A page's place is its number in the temporary file, or this plus its index in `in_memory`. */
#define IN_MEMORY (UINT64_C(1) << 63)

struct xr_page_file {
	GPtrArray *in_memory;
	int fd;
	uint64_t written_pages;
	bool has_failed;
};

struct xr_paged_array {
	struct xr_page_file *file;
	uint64_t id; /* no other array has had it */
	unsigned record_words;
	unsigned key_words;
	unsigned page_records;
	uint64_t paged_records;
	GArray *tail; /* the records after those; empty only if the whole array is */

	/* For each page, its first key and then its place. NULL if there is no page. */
	struct xr_paged_array *directory;
};

struct cached_page {
	uint64_t array_id;
	uint64_t number;
	uint64_t words[PAGE_WORDS];
};

/* Each thread has its own. A page never changes once it is stored. */
struct page_cache {
	struct cached_page pages[CACHED_PAGES];
	uint64_t last_searched[CACHED_PAGES]; /* a page's number, by its array's id; only a hint */
};

static struct page_cache *own_cache(void)
{
	static GPrivate owner = G_PRIVATE_INIT(g_free); /* frees it when the thread ends */
	static _Thread_local struct page_cache *cache;

	if (G_UNLIKELY(!cache)) {
		cache = g_new0(struct page_cache, 1);
		g_private_set(&owner, cache);
	}
	return cache;
}

struct xr_page_file *xr_page_file_new(void)
{
	struct xr_page_file *file = g_new(struct xr_page_file, 1);

	*file = (struct xr_page_file){ g_ptr_array_new_with_free_func(g_free), .fd = -1 };
	return file;
}

void xr_page_file_free(struct xr_page_file *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	g_ptr_array_unref(file->in_memory);
	g_free(file);
}

/* Returns the page's place. */
static uint64_t store_page(struct xr_page_file *file, const uint64_t *page)
{
	if (file->in_memory->len >= PAGES_IN_MEMORY && !file->has_failed) {
		if (file->fd < 0)
			file->fd = xr_spool_open(NULL);
		if (file->fd >= 0 && xr_spool_write(file->fd, page, PAGE_BYTES, NULL))
			return file->written_pages++;
		file->has_failed = true;
	}
	g_ptr_array_add(file->in_memory, g_memdup2(page, PAGE_BYTES));
	return IN_MEMORY + file->in_memory->len - 1;
}

static void load_page(const struct xr_page_file *file, uint64_t place, uint64_t *page)
{
	if (place >= IN_MEMORY) {
		memcpy(page, file->in_memory->pdata[place - IN_MEMORY], PAGE_BYTES);
		return;
	}

	ssize_t got =
		TEMP_FAILURE_RETRY(pread(file->fd, page, PAGE_BYTES, (off_t)(place * PAGE_BYTES)));

	if (got != PAGE_BYTES)
		g_error("cannot read a temporary file back: %s", g_strerror(got < 0 ? errno : EIO));
}

struct xr_paged_array *xr_paged_array_new(struct xr_page_file *file, size_t record_bytes,
					  unsigned key_words)
{
	/* Relaxed: it only has to give each caller another number. */
	static _Atomic uint64_t last_id;
	const uint64_t id = atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1;
	struct xr_paged_array *array = g_new(struct xr_paged_array, 1);

	g_assert(record_bytes % sizeof(uint64_t) == 0 && record_bytes <= PAGE_BYTES / 2);
	*array = (struct xr_paged_array){ file,
					  id,
					  (unsigned)(record_bytes / sizeof(uint64_t)),
					  key_words,
					  (unsigned)(PAGE_BYTES / record_bytes),
					  .tail = g_array_new(FALSE, FALSE, (guint)record_bytes) };
	return array;
}

void xr_paged_array_free(void *pointer)
{
	for (struct xr_paged_array *array = pointer, *next; array; array = next) {
		next = array->directory;
		g_array_unref(array->tail);
		g_free(array);
	}
}

static uint64_t *tail_at(const struct xr_paged_array *array, uint64_t index)
{
	return (uint64_t *)array->tail->data + index * array->record_words;
}

static void store_tail(struct xr_paged_array *array)
{
	const unsigned key_words = array->key_words;
	uint64_t page[PAGE_WORDS] = { 0 };

	memcpy(page, array->tail->data, sizeof(*page) * array->page_records * array->record_words);
	array->paged_records += array->page_records;
	g_array_set_size(array->tail, 0);
	if (!array->directory)
		array->directory =
			xr_paged_array_new(array->file, sizeof(*page) * (key_words + 1), key_words);
	/* The page starts with the key, so its directory entry is made in place. */
	page[key_words] = store_page(array->file, page);
	xr_paged_array_add(array->directory, page);
}

void xr_paged_array_add(struct xr_paged_array *array, const void *record)
{
	if (array->tail->len == array->page_records)
		store_tail(array);
	g_array_append_vals(array->tail, record, 1);
}

uint64_t xr_paged_array_length(const struct xr_paged_array *array)
{
	return array ? array->paged_records + array->tail->len : 0;
}

void *xr_paged_array_last(struct xr_paged_array *array)
{
	return array && array->tail->len ? tail_at(array, array->tail->len - 1) : NULL;
}

static const uint64_t *page_at(const struct xr_paged_array *array, uint64_t number)
{
	struct cached_page *page =
		&own_cache()->pages[(array->id * ARRAY_STRIDE + number) % CACHED_PAGES];

	if (page->array_id != array->id || page->number != number) {
		const uint64_t *entry = xr_paged_array_at(array->directory, number);

		load_page(array->file, entry[array->key_words], page->words);
		page->array_id = array->id;
		page->number = number;
	}
	return page->words;
}

const void *xr_paged_array_at(const struct xr_paged_array *array, uint64_t index)
{
	if (index >= array->paged_records)
		return tail_at(array, index - array->paged_records);
	return page_at(array, index / array->page_records) +
	       index % array->page_records * array->record_words;
}

static bool is_below(const uint64_t *record, const uint64_t *key, unsigned key_words)
{
	unsigned word = 0;

	while (word + 1 < key_words && record[word] == key[word])
		word++;
	return record[word] < key[word];
}

static unsigned search(const struct xr_paged_array *array, const uint64_t *records, unsigned count,
		       const uint64_t *key)
{
	unsigned low = 0;

	while (count) {
		const unsigned half = count / 2;
		const bool is_later = is_below(records + (size_t)(low + half) * array->record_words,
					       key, array->key_words);

		low += is_later ? count - half : 0;
		count = half;
	}
	return low;
}

/* How many pages start below the key. Most searches end in the same page as the one before. */
static uint64_t count_pages_below(const struct xr_paged_array *array, const uint64_t *key)
{
	uint64_t *hint = &own_cache()->last_searched[array->id % CACHED_PAGES];

	if (*hint < xr_paged_array_length(array->directory)) {
		const uint64_t *first = page_at(array, *hint);
		const uint64_t *last =
			first + (size_t)(array->page_records - 1) * array->record_words;

		if (is_below(first, key, array->key_words) &&
		    !is_below(last, key, array->key_words))
			return *hint + 1;
	}

	const uint64_t pages = xr_paged_array_count_below(array->directory, key);

	*hint = pages - 1;
	return pages;
}

uint64_t xr_paged_array_count_below(const struct xr_paged_array *array, const uint64_t *key)
{
	if (!xr_paged_array_length(array))
		return 0;
	if (is_below(tail_at(array, 0), key, array->key_words))
		return array->paged_records +
		       search(array, tail_at(array, 0), array->tail->len, key);

	const uint64_t pages = array->directory ? count_pages_below(array, key) : 0;

	if (pages == 0)
		return 0;
	return (pages - 1) * array->page_records +
	       search(array, page_at(array, pages - 1), array->page_records, key);
}
