/* A game loop of 600 frames, of which one stutters. Find it, and the reason:
 *
 *	clang -O2 -fxray-instrument -fxray-instruction-threshold=1 frames.c -o frames
 *	LD_PRELOAD=libxraypreload.so ./frames
 *	xrayctl frames
 *
 * `gcc -O2 -finstrument-functions` gives the same answer. */
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <xrayd.h>

#define NOINLINE __attribute__((noinline))

enum {
	FRAMES = 600,
	SPRITES = 8,
	BOSS_FRAME = 417, /* counting from 1 */
	DISK_READ_MS = 80,
};

struct texture {
	const char *path;
	bool is_loaded;
};

static struct texture ship = { "ship.png", true };
static struct texture boss = { "boss.png", false };
static unsigned positions[SPRITES];
static unsigned pixels;

NOINLINE static void update_world(void)
{
	for (int step = 0; step < 1000; step++)
		positions[step % SPRITES] = positions[(step + 1) % SPRITES] * 31 + 7;
}

NOINLINE static void load_texture(struct texture *texture)
{
	struct timespec slow_disk = { 0, DISK_READ_MS * 1000000L };

	xrayd_annotate("cache miss: %s", texture->path);
	nanosleep(&slow_disk, NULL);
	texture->is_loaded = true;
}

NOINLINE static void draw_sprite(struct texture *texture, unsigned position)
{
	if (!texture->is_loaded)
		load_texture(texture);
	for (unsigned row = 0; row < 500; row++)
		pixels = pixels * 33 + (position ^ row);
}

NOINLINE static void render(int frame)
{
	for (int i = 0; i < SPRITES; i++)
		draw_sprite(i == 0 && frame >= BOSS_FRAME ? &boss : &ship, positions[i]);
}

int main(void)
{
	for (int frame = 1; frame <= FRAMES; frame++) {
		xrayd_frame_begin(frame < BOSS_FRAME ? "level 1" : "boss fight");
		update_world();
		render(frame);
		xrayd_frame_end();
	}
	printf("%d frames, checksum %08x\n", FRAMES, pixels);
	return 0;
}
