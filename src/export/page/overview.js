// The three views that a report starts from: its functions, flame graph and slowest calls.
import { nameColour } from 'page/boxes.js';
import { data, functions, names, records } from 'page/data.js';
import { element, figure, heading, hint, withShortNames } from 'page/dom.js';
import { buildTree, flameGraph } from 'page/flame.js';
import { count, moment, percent, plural, time } from 'page/format.js';
import { barStart, bars } from 'page/histogram.js';
import { searchResult, searchTest } from 'page/search.js';
import { state } from 'page/state.js';
import { countColumn, link, nameLink, remarks, sortedTable, timeColumn } from 'page/table.js';

const LINKED_MATCHES = 10;

const tracedNs = functions.reduce((sum, fn) => sum + fn.self, 0);

function percentileColumn(title) {
  return { title, key: (fn) => fn[title], cell: (fn) => (fn.bars.length ? figure(fn[title], time) : '-') };
}

// The same as those of `xrayctl report`.
export const figureColumns = [
  countColumn('calls'),
  timeColumn('total'),
  timeColumn('self'),
  { title: 'self%', cell: (fn) => percent(fn.self, tracedNs) },
  ...(data.hasSchedule
    ? [timeColumn('cpu'), timeColumn('blocked'), { ...timeColumn('preempted'), class: 'roomy' }]
    : []),
  ...['p50', 'p99', 'max'].map(percentileColumn),
];

// All rows share one scale.
function durationsColumn() {
  const timed = functions.filter((fn) => fn.bars.length);
  const first = timed.reduce((least, fn) => Math.min(least, fn.firstBar), Number.POSITIVE_INFINITY);
  const end = timed.reduce((most, fn) => Math.max(most, fn.firstBar + fn.bars.length), 0);
  return {
    title: timed.length ? `${time(barStart(first))} to ${time(barStart(end))}` : 'durations',
    class: 'sparkline',
    cell: (fn) => element('div', { 'aria-hidden': true }, bars(fn, first, end)),
  };
}

export function functionsView() {
  const test = searchTest();
  const found = functions.filter((fn) => test(fn.name));
  const name = {
    title: 'function',
    key: (fn) => fn.name.label,
    cell: (fn) => [nameLink(fn.id, `fn-${fn.id}`), remarks(fn.remarks)],
  };
  return [
    heading('Functions'),
    searchResult(found.length, 'function'),
    functions.length
      ? sortedTable('Functions', [name, ...figureColumns, durationsColumn()], found, 'self')
      : hint('No call is selected.'),
  ];
}

let stacks;

export function flameView() {
  stacks ??= buildTree({ total: data.stacksTotal }, records(data.stacks, 'depth', 'id', 'calls', 'total'));
  return [
    heading('Flame graph'),
    flameGraph(stacks, {
      weight: (node) => node.total,
      figures: (node) =>
        `${time(node.total)} (${percent(node.total, data.stacksTotal)})${node.parent ? ` in ${plural(node.calls, 'call')} on this stack` : ''}`,
      look: ({ name }) => ({ text: name.short, colour: nameColour(name) }),
      opens: (node) => functions[node.id] && { view: 'function', fn: node.id },
    }),
  ];
}

export function callLink(call, ...children) {
  return link({ view: 'call', fn: call.fn.id, rank: call.rank }, `call-${call.fn.id}-${call.rank}`, ...children);
}

const durationCell = (call) => [call.state && '≥ ', figure(call.duration, time)];
const sentenceOf = (call, start) => call.sentences?.find((sentence) => sentence.startsWith(start))?.slice(start.length);

function causeCell(call) {
  const values = sentenceOf(call, 'values: ');
  const cause = sentenceOf(call, 'cause: ');
  if (!values) return withShortNames(cause ?? '-');
  return [withShortNames(cause ?? ''), element('code', { class: 'values' }, values)];
}

export const callColumns = {
  duration: { title: 'duration', class: 'roomy', key: (call) => call.duration, cell: durationCell },
  start: { title: 'start', class: 'wide', key: (call) => call.start, cell: (call) => figure(call.start, moment) },
  thread: { title: 'thread', class: 'text', cell: (call) => names[call.thread].label },
  cause: { title: 'cause', class: 'text cause', cell: causeCell },
};

// Or a search would seem to say that these functions have no slow call.
function unlistedMatches(found) {
  if (!found.length) return null;
  const links = found.slice(0, LINKED_MATCHES).flatMap((fn) => [' ', nameLink(fn.id, `unlisted-${fn.id}`)]);
  return element(
    'p',
    { id: 'unlisted', class: 'actions' },
    `The page had no room for the calls of ${plural(found.length, 'matching function')}:`,
    links,
    found.length > LINKED_MATCHES && ' …',
  );
}

export function slowestView() {
  const test = searchTest();
  const calls = functions
    .filter((fn) => test(fn.name))
    .flatMap((fn) => fn.slowest)
    .filter((call) => call.median && call.duration > call.median);
  const name = (call) => element('span', { class: 'symbol', title: call.fn.name.label }, call.fn.name.brief);
  const columns = [
    { title: 'function', key: (call) => call.fn.name.label, cell: (call) => callLink(call, name(call)) },
    callColumns.duration,
    timeColumn('median'),
    timeColumn('excess', (call) => call.duration - call.median),
    callColumns.thread,
    callColumns.cause,
  ];
  const explained = functions.filter((fn) => fn.slowest[0]?.sentences).length;
  const others = functions.filter((fn) => fn.slowest.length && !fn.slowest[0].sentences);
  return [
    heading('Slowest calls'),
    hint(
      'The calls furthest above their function’s median. Open one to see why.',
      others.length > 0 &&
        ` They are of the ${plural(explained, 'function')} with the slowest calls or the most time. Each of the other ${count(others.length)} gives a command that shows its own: search for it.`,
    ),
    searchResult(calls.length, 'call') ?? (!calls.length && hint('No call took longer than its function’s median.')),
    state.q && unlistedMatches(others.filter((fn) => test(fn.name))),
    sortedTable('Slowest calls', columns, calls, 'excess'),
  ];
}
