#include "llvm_compat/palette.h"

#include <math.h>
#include <stdio.h>

struct hsv {
	double hue; /* in degrees */
	double saturation;
	double value;
};

static struct hsv to_hsv(uint32_t rgb)
{
	double red = (rgb >> 16) / 255.0, green = (rgb >> 8 & 255) / 255.0,
	       blue = (rgb & 255) / 255.0;
	double high = fmax(red, fmax(green, blue)), range = high - fmin(red, fmin(green, blue));
	double sixths = range == 0	? 0
			: high == red	? (green - blue) / range
			: high == green ? (blue - red) / range + 2
					: (red - green) / range + 4;

	return (struct hsv){ 60 * (sixths < 0 ? sixths + 6 : sixths), range / high, high };
}

static struct xr_formatted to_text(struct hsv colour)
{
	double sixths = fmod(colour.hue, 360) / 60, range = colour.value * colour.saturation;
	double low = colour.value - range;
	double levels[] = { low, low + range * (1 - fabs(fmod(sixths, 2) - 1)), low + range };
	static const uint8_t order[6][3] = { { 2, 1, 0 }, { 1, 2, 0 }, { 0, 2, 1 },
					     { 0, 1, 2 }, { 1, 0, 2 }, { 2, 0, 1 } };
	const uint8_t *channels = order[(int)sixths % 6];
	struct xr_formatted out;
	uint32_t rgb = 0;

	/* Round down, as llvm-xray does. The 1e-6 keeps a rounding error from costing a step. */
	for (int i = 0; i < 3; i++)
		rgb = rgb << 8 | (uint8_t)(levels[channels[i]] * 255 + 1e-6);
	snprintf(out.text, sizeof(out.text), "#%06X", rgb);
	return out;
}

static struct xr_formatted blend(const uint32_t *scheme, size_t count, double position)
{
	double place = fmin(fmax(position, 0), 1) * (double)(count - 1);
	size_t step = MIN((size_t)place, count - 2);
	double share = place - (double)step;
	struct hsv from = to_hsv(scheme[step]), to = to_hsv(scheme[step + 1]);

	/* Take the shorter way around the circle of hues. */
	if (fabs(to.hue - from.hue) > 180)
		*(from.hue < to.hue ? &from.hue : &to.hue) += 360;
	return to_text((struct hsv){ from.hue + share * (to.hue - from.hue),
				     from.saturation + share * (to.saturation - from.saturation),
				     from.value + share * (to.value - from.value) });
}

struct xr_formatted xr_palette_heat(double heat)
{
	static const uint32_t scheme[] = { 0xfff7ec, 0xfee8c8, 0xfdd49e, 0xfdbb84, 0xfc8d59,
					   0xef6548, 0xd7301f, 0xb30000, 0x7f0000 };

	return blend(scheme, G_N_ELEMENTS(scheme), heat);
}

struct xr_formatted xr_palette_change(double change)
{
	static const uint32_t scheme[] = { 0x8e0152, 0xc51b7d, 0xde77ae, 0xf1b6da,
					   0xfde0ef, 0xf7f7f7, 0xe6f5d0, 0xb8e186,
					   0x7fbc41, 0x4d9221, 0x276419 };

	return blend(scheme, G_N_ELEMENTS(scheme), (change + 1) / 2);
}
