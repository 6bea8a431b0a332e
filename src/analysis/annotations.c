#include "analysis/annotations.h"

struct xr_annotations *xr_annotations_new(void)
{
	struct xr_annotations *annotations = g_new0(struct xr_annotations, 1);

	annotations->marks = g_ptr_array_new_with_free_func(g_free);
	return annotations;
}

void xr_annotations_free(void *annotations)
{
	if (annotations)
		g_ptr_array_unref(((struct xr_annotations *)annotations)->marks);
	g_free(annotations);
}

struct xr_annotations *xr_annotations_join(struct xr_annotations *earlier,
					   struct xr_annotations *later)
{
	if (!earlier || !later)
		return earlier ? earlier : later;
	g_ptr_array_extend_and_steal(earlier->marks, later->marks);
	earlier->omitted += later->omitted;
	g_free(later);
	if (earlier->marks->len > XR_MAX_ANNOTATIONS) {
		earlier->omitted += earlier->marks->len - XR_MAX_ANNOTATIONS;
		g_ptr_array_set_size(earlier->marks, XR_MAX_ANNOTATIONS);
	}
	return earlier;
}

void xr_annotations_add_json(const struct xr_annotations *annotations, json_object *object)
{
	json_object *texts = json_object_new_array();
	bool is_cut = false;

	for (unsigned i = 0; annotations && i < annotations->marks->len; i++) {
		const struct xr_mark *mark = annotations->marks->pdata[i];
		g_autofree char *text = g_utf8_make_valid(mark->bytes, (ssize_t)mark->size_bytes);

		json_object_array_add(texts, json_object_new_string(text));
		is_cut |= mark->count > mark->size_bytes;
	}
	json_object_object_add(object, "annotations", texts);
	if (is_cut && !json_object_object_get(object, "cut"))
		json_object_object_add(object, "cut", json_object_new_array());
	if (is_cut)
		json_object_array_add(json_object_object_get(object, "cut"),
				      json_object_new_string("annotation"));
}

GHashTable *xr_open_annotations_new(void)
{
	return g_hash_table_new_full(NULL, NULL, xr_annotations_free, NULL);
}

void xr_open_annotations_add(GHashTable *open, struct xr_call *call, const struct xr_marker *marker)
{
	if (!call->user) {
		call->user = (uintptr_t)xr_annotations_new();
		g_hash_table_add(open, (void *)call->user);
	}

	struct xr_annotations *annotations = (struct xr_annotations *)call->user;

	if (annotations->marks->len < XR_MAX_ANNOTATIONS)
		g_ptr_array_add(annotations->marks, xr_mark_new(marker));
	else
		annotations->omitted++;
}
