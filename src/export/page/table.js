// Tables whose first column is a name. Each column is { title, cell(row) }. With `key(row)` it can
// be sorted by, and with `class` it is styled.
import { functions, names } from 'page/data.js';
import { button, element, figure } from 'page/dom.js';
import { count, time } from 'page/format.js';
import { adjust, href, state, stateNumber } from 'page/state.js';

const FIRST_ROWS = 50;
const MORE_ROWS = 200;
const MOST_TAB_STOPS = 10; // a longer table has only one

export function numberColumn(title, format, key = (row) => row[title]) {
  return { title, key, cell: (row) => figure(key(row), format) };
}

export const timeColumn = (title, key) => numberColumn(title, time, key);
export const countColumn = (title) => ({ ...numberColumn(title, count), class: 'roomy' });

export function link(values, key, ...children) {
  return element('a', { href: href(values), 'data-key': key }, ...children);
}

// The name at that place in `names`, as a link if it is a function's. `key` is unique in the view.
export function nameLink(id, key) {
  const name = element('span', { class: 'symbol', title: names[id].label }, names[id].brief);
  return functions[id] ? link({ view: 'function', fn: id }, key, name) : name;
}

export const remarks = (text) => (text ? element('span', { class: 'remarks' }, ` ${text.trim()}`) : null);

// The arrow keys move from a row's link to that of the next row that has one.
function moveBetweenRows(event) {
  const step = { ArrowDown: 'nextElementSibling', ArrowUp: 'previousElementSibling' }[event.key];
  let row = step && event.target.closest('tr')?.[step];
  while (row && !row.querySelector('a')) row = row[step];
  if (!row) return;
  event.preventDefault();
  row.querySelector('a').focus();
}

function leaveOneTabStop(body) {
  const links = body.querySelectorAll('a');
  if (links.length <= MOST_TAB_STOPS) return;
  const keepOnly = (kept) => {
    for (const one of links) one.tabIndex = one === kept ? 0 : -1;
  };
  keepOnly(links[0]);
  body.addEventListener('focusin', (event) => keepOnly(event.target));
}

function plainHeading(column) {
  return element('th', { scope: 'col', class: column.class }, column.title);
}

export function table(label, columns, rows, { makeHeading = plainHeading, rowClass = () => null } = {}) {
  const makeRow = (row, place) =>
    element(
      'tr',
      { class: rowClass(row) },
      columns.map((column) => element('td', { class: column.class }, column.cell(row, place))),
    );
  const body = element('tbody', { onkeydown: moveBetweenRows }, rows.map(makeRow));
  leaveOneTabStop(body);
  return element(
    'table',
    { 'aria-label': label },
    element('thead', {}, element('tr', {}, columns.map(makeHeading))),
    body,
  );
}

// A table that grows no higher than the window.
export function scrollingTable(label, ...rest) {
  return element('div', { class: 'scrolls', role: 'group', 'aria-label': label, tabindex: 0 }, table(label, ...rest));
}

// The main table of a view. Its order and length are in the state. The rows come in the order of
// the column `usual`, or if there is none, in their own.
export function sortedTable(label, columns, rows, usual) {
  const sorter = columns.find(({ title, key }) => key && title === (state.sort ?? usual));
  const rises = (sorter === columns[0]) !== Boolean(state.reverse);
  const shown = Math.max(1, stateNumber('rows', FIRST_ROWS));
  const keyed = rows.map((row) => [sorter?.key(row), row]);
  keyed.sort(([a], [b]) => ((a > b) - (a < b)) * (rises ? 1 : -1));

  function makeHeading(column) {
    if (!column.key) return plainHeading(column);
    const sort = () => adjust({ sort: column.title, reverse: column === sorter && !state.reverse ? 1 : '' });
    const order = column === sorter && (rises ? 'ascending' : 'descending');
    return element('th', { scope: 'col', class: column.class, 'aria-sort': order }, button(column.title, sort));
  }

  function showMore() {
    adjust({ rows: shown + MORE_ROWS });
    document.querySelector(`tbody tr:nth-child(${shown + 1}) a`)?.focus();
  }

  return [
    rows.length > 0 &&
      table(
        label,
        columns,
        keyed.slice(0, shown).map(([, row]) => row),
        { makeHeading },
      ),
    rows.length > shown && button(`Show more (${count(rows.length - shown)} left)`, showMore, { class: 'more' }),
    rows.length > 1 &&
      element('p', { class: 'hint keys' }, 'Keys: / searches, the arrows move between rows, Enter opens.'),
  ];
}
