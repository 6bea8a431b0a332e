// Members that are hard to reach, and overloads, for `args`.
#include <memory>

#define KEPT __attribute__((noinline))

static volatile long sink;

struct Item {
	int id;
};

struct Remote {
	int far = 5;
};

static void close_item(Item *item)
{
	delete item;
}

struct Job : virtual Remote {
	static int count;
	std::unique_ptr<Item> own{ new Item{ 1 } };
	std::shared_ptr<Item> shared{ new Item{ 2 } };
	std::unique_ptr<Item, void (*)(Item *)> closed{ new Item{ 3 }, close_item };
	std::unique_ptr<Item> empty;
	int few[3] = { 4, 5, 6 };

	int size() const
	{
		return count;
	}
};

int Job::count = 1;

struct Tagged {
	int tag;
	union {
		int number;
		float real;
	};
	char rows[2][4];
};

struct Twin : Item {
	int id;
};

KEPT Twin twins(const Twin &t)
{
	return t;
}

KEPT void run(const Job &job)
{
	sink = job.own->id + job.size();
}

KEPT void tagged(const Tagged &t)
{
	sink = t.tag;
}

KEPT void store(const char *key)
{
	sink = *key == 'k';
}

KEPT void store(long key)
{
	sink = key;
}

int main(int argc, char **)
{
	run(Job());
	tagged(Tagged{ 7, { 8 }, { "ab", "cd" } });
	sink = twins(Twin{ { argc }, argc + 1 }).id;
	store(argc ? "k" : "");
	store(argc + 8L);
}
