// The view of one function: its figures, slowest calls, durations, callers and callees.
import { data, functions, records } from 'page/data.js';
import { command, copyButton, element, heading, hint, section } from 'page/dom.js';
import { count, percent, shellWord } from 'page/format.js';
import { histogram } from 'page/histogram.js';
import { callColumns, callLink, figureColumns } from 'page/overview.js';
import { stateNumber } from 'page/state.js';
import { countColumn, link, nameLink, remarks, scrollingTable, table, timeColumn } from 'page/table.js';

// A command that reads the page's trace with the page's filter.
export const xrayctl = (...words) => command(['xrayctl', ...words, data.filter, data.inputs].filter(Boolean).join(' '));

export const nameWord = (fn) => shellWord(fn.name.label);

// `list` is the number of edges, and then those that had room.
function edgeTable(fn, kind, [all, ...list]) {
  const edges = records(list, 'id', 'calls', 'total');
  const columns = [
    { title: kind, cell: (edge) => nameLink(edge.id, `${kind}-${edge.id}`) },
    countColumn('calls'),
    timeColumn('total'),
    { title: 'share', cell: (edge) => percent(edge.total, fn.total) },
  ];
  if (!all) return hint('None in this trace.');
  return [
    scrollingTable(`Each ${kind}`, columns, edges),
    all > edges.length && [
      hint(`And ${count(all - edges.length)} more, which this shows:`),
      xrayctl('tree --around', nameWord(fn)),
    ],
  ].flat();
}

function slowestCalls(fn) {
  if (!fn.slowest.length) return hint('None was seen from entry to exit.');
  const { duration, start, thread, cause } = callColumns;
  if (fn.slowest[0].sentences) {
    const name = { title: 'call', class: 'rank', cell: (call) => callLink(call, `Open #${call.rank}`) };
    return table('Slowest calls', [name, duration, start, thread, cause], fn.slowest);
  }
  return [
    table(
      'Slowest calls',
      [{ title: 'call', class: 'rank', cell: (call) => `#${call.rank}` }, duration, start, thread],
      fn.slowest,
    ),
    hint('These cannot be opened, as the page has no room to explain the calls of every function. This shows them:'),
    xrayctl('slowest', nameWord(fn)),
  ];
}

export function functionView() {
  const fn = functions[stateNumber('fn')];
  if (!fn) return null;
  const figures = figureColumns.map(({ title, cell }) =>
    element('div', {}, element('dt', {}, title), element('dd', {}, cell(fn))),
  );
  return [
    heading(element('span', { class: 'symbol', title: fn.name.label }, fn.name.brief)),
    fn.name.brief !== fn.name.label &&
      element('details', {}, element('summary', {}, 'The whole name'), element('code', {}, fn.name.label)),
    element(
      'p',
      { class: 'actions' },
      copyButton('name', fn.name.label),
      link({ view: 'flame', q: fn.name.label }, 'in-flame', 'Show in the flame graph'),
      element('span', { id: 'source', class: 'hint' }, [fn.source, fn.module].filter(Boolean).join(' in ')),
      remarks(fn.remarks),
    ),
    element('dl', { id: 'figures' }, figures),
    section('slowest', 'Slowest calls', slowestCalls(fn)),
    element(
      'div',
      { class: 'pair' },
      section('callers', 'Callers', edgeTable(fn, 'caller', fn.callers)),
      section('callees', 'Callees', edgeTable(fn, 'callee', fn.callees)),
    ),
    fn.bars.length > 0 && section('durations', 'Durations', histogram(fn)),
  ];
}
