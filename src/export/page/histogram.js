// Histograms of a function's durations. Both axes are logarithmic, so that one slow call shows
// beside a million quick ones.
import { data } from 'page/data.js';
import { element } from 'page/dom.js';
import { count, plural, time } from 'page/format.js';
import { countColumn, table } from 'page/table.js';

const FEWEST_BARS = 8;
const MOST_TICKS = 5;

export const barStart = (bar) => 2 ** (bar / data.barsPerDoubling);
const barRange = (bar) => `${time(barStart(bar))} to ${time(barStart(bar + 1))}`;

// One call has a height too.
const heightOf = (calls, most) => (calls ? Math.log(2 * calls) / Math.log(2 * most) : 0);

// One element for each bar from `first` to before `end`.
export function bars(fn, first, end) {
  const most = Math.max(...fn.bars);
  const width = 100 / (end - first);
  return fn.bars.map((calls, i) => {
    const left = (fn.firstBar + i - first) * width;
    const style = `left: ${left}%; width: ${width}%; height: ${100 * heightOf(calls, most)}%`;
    return calls ? element('i', { style, title: `${barRange(fn.firstBar + i)}: ${plural(calls, 'call')}` }) : null;
  });
}

// Round numbers from `low` to `high`, evenly spread on a log scale.
function ticks(low, high) {
  const decades = Math.log10(high / low);
  const step = Math.max(1, Math.ceil(decades / MOST_TICKS));
  const factors = decades < 1.5 ? [1, 2, 5] : decades < 2.5 ? [1, 3] : [1];
  const found = [];
  for (let power = 1; power <= high; power *= 10 ** step) found.push(...factors.map((factor) => factor * power));
  return found.filter((value) => value >= low && value <= high);
}

export function histogram(fn) {
  const padding = Math.max(1, Math.ceil((FEWEST_BARS - fn.bars.length) / 2));
  const [first, end] = [fn.firstBar - padding, fn.firstBar + fn.bars.length + padding];
  const most = Math.max(...fn.bars);
  const across = (ns) => (100 * (Math.log2(ns) * data.barsPerDoubling - first)) / (end - first);
  const durationTicks = ticks(barStart(first), barStart(end)).map((ns) =>
    element('span', { class: 'x', style: `left: ${across(ns)}%` }, time(ns).replace(/\.0+ /, ' ')),
  );
  const callTicks = ticks(1, most).map((calls) =>
    element('span', { class: 'y', style: `bottom: ${100 * heightOf(calls, most)}%` }, count(calls)),
  );
  const rows = fn.bars.map((calls, i) => ({ calls, range: barRange(fn.firstBar + i) })).filter((row) => row.calls);
  const columns = [{ title: 'duration', cell: (row) => row.range }, countColumn('calls')];
  return [
    element(
      'div',
      { class: 'histogram', role: 'img', 'aria-label': 'Calls by duration. The table below has the figures.' },
      element('span', { class: 'y-title' }, 'calls'),
      callTicks,
      bars(fn, first, end),
      durationTicks,
      element('span', { class: 'x-title' }, 'duration (both scales are logarithmic)'),
    ),
    element(
      'details',
      { class: 'bar-table' },
      element('summary', {}, 'As a table'),
      table('Calls by duration', columns, rows),
    ),
  ];
}
