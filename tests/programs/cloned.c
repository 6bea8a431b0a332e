/* clang 19 and GCC call a copy of pick() that is made for the constant string, and keep pick() too.
 */
static volatile int sink;

__attribute__((noinline)) int pick(const char *text, int index)
{
	return ((const volatile char *)text)[index];
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < argc * 3; i++)
		sink = pick("abcdef", i);
	return 0;
}
