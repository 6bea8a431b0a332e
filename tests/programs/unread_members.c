/* Callers fill in a struct, of which each function reads little or nothing. A compiler that sees
 * that may leave out the stores, and `args` would then read whatever was on the stack. */
#ifdef CURE /* an attribute that xrayd-values(7) advises */
#define KEPT __attribute__((noinline, CURE))
#else
#define KEPT __attribute__((noinline))
#endif

struct request {
	int id;
	int size;
};

static volatile int sink;

KEPT int reads_size(const struct request *request)
{
	return request->size * 3;
}

KEPT int reads_nothing(const struct request *request)
{
	return (int)((unsigned long)request % 4);
}

KEPT void fill_stack(void)
{
	volatile long words[16];

	for (int i = 0; i < 16; i++)
		words[i] = -1;
	sink = (int)words[0];
}

KEPT void serve(int id)
{
	struct request first = { id, 10 }, second = { id + 1, 20 };

	sink = reads_size(&first);
	sink = reads_nothing(&second);
}

int main(int argc, char **argv)
{
	(void)argv;
	fill_stack();
	serve(argc + 6);
}
