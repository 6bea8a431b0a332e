// As contention.c, with the C++ standard library. argv[1] is "mutex", "shared" or "condition".
#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

namespace store
{
struct Cache {
	std::atomic<bool> is_held;
	std::array<std::mutex, 3> stripes;
	std::shared_mutex index;
	std::condition_variable filled;
} cache;
} // namespace store

using store::cache;
static std::string scene;

[[gnu::noinline]] static void refill()
{
	cache.is_held = true;
	std::this_thread::sleep_for(std::chrono::milliseconds(500));
}

static void hold()
{
	if (scene == "condition") {
		refill();
		cache.filled.notify_all();
	} else if (scene == "shared") {
		const std::unique_lock<std::shared_mutex> lock(cache.index);
		refill();
	} else {
		const std::lock_guard<std::mutex> lock(cache.stripes[1]);
		refill();
	}
}

extern "C" [[gnu::noinline]] void request()
{
	const std::shared_lock<std::shared_mutex> shared(cache.index);
	std::unique_lock<std::mutex> lock(cache.stripes[1]);

	if (scene == "condition")
		cache.filled.wait(lock); // NOLINT: a spurious wakeup would only fail the test
}

int main(int, char **argv)
{
	scene = argv[1];

	std::thread holder(hold);

	while (!cache.is_held)
		std::this_thread::yield();
	request();
	holder.join();
}
