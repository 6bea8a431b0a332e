// Two threads serve 6,000 annotated requests each, of which some fail with an exception or a
// longjmp, and some sleep. That makes about 1.5 million events.
#include <csetjmp>
#include <thread>
#include <unistd.h>
#include <xrayd.h>

#define TRACED extern "C" __attribute__((noinline, xray_always_instrument))

static thread_local volatile int sum;
static thread_local std::jmp_buf recovery;

TRACED void token(int id)
{
	sum = sum + id % 2;
}

TRACED void parse(int id, int depth)
{
	for (int i = 0; i < 10 + id % 17; i++)
		token(id);
	if (depth)
		parse(id, depth - 1);
	else if (id % 50 == 0)
		throw id;
	else if (id % 70 == 0)
		std::longjmp(recovery, 1); // NOLINT(cert-err52-cpp)
	sum = sum + 1;
}

TRACED void request(int id)
{
	xrayd_annotate(id % 3 ? "get" : "put");
	if (id % 2000 == 0)
		usleep(1000);
	try {
		if (!setjmp(recovery)) // NOLINT(cert-err52-cpp)
			parse(id, 2);
	} catch (int) {
		sum = 0;
	}
}

TRACED void serve()
{
	for (int id = 0; id < 6000; id++)
		request(id);
}

TRACED void shut_down()
{
	token(0);
	sum = 0;
}

int main()
{
	std::thread other(serve);

	serve();
	other.join();
	shut_down();
}
