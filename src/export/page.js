// Draws the report from the JSON in #data. Names reach the page only as text nodes and titles.
'use strict';

const ROW_PIXELS = 18;
const NARROWEST_PIXELS = 1;
const FIRST_ROWS = 25;
const MORE_ROWS = 200;
const SLOWEST_ROWS = 15;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);
const functions = new Map(data.functions.map((fn) => [fn.index, fn]));
functions.set(-1, { index: -1, name: "(folded stacks)" });
const root = buildTree(data.stacks);
const view = { zoom: root, query: '', sort: 'self', descending: true, rows: FIRST_ROWS, opened: null };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const count = (number) => number.toLocaleString('en-US');
const percent = (part, whole) => (whole ? `${(100 * part / whole).toFixed(1)}%` : '-');
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const matches = (fn) => fn.name.toLowerCase().includes(view.query);

function time(ns) {
  const units = ['ns', 'µs', 'ms', 's'];
  let unit = 0;
  for (; ns >= 999.5 && unit < units.length - 1; unit++) ns /= 1000;
  return `${ns.toFixed(unit ? (ns < 99.95) + (ns < 9.995) : 0)} ${units[unit]}`;
}

// The flame graph

function buildTree(stacks) {
  const nodes = [{ depth: 0, self: 0, total: 0, children: [] }];
  const path = [nodes[0]];
  for (let i = 0; i < stacks.length; i += 4) {
    const [depth, index, calls, self] = stacks.slice(i, i + 4);
    const node = { depth, fn: functions.get(index), calls, self, total: self, parent: path[depth - 1], children: [] };
    node.parent.children.push(node);
    nodes.push(path[depth] = node);
  }
  for (const node of nodes.slice(1).reverse()) node.parent.total += node.total;
  return nodes[0];
}

function colour(name) {
  let hash = 0;
  for (const letter of name) hash = Math.imul(hash + letter.codePointAt(0), 2654435761) >>> 0;
  return `hsl(${12 + (hash >>> 20) % 36} 88% ${64 + (hash >>> 10) % 10}%)`;
}

function describe(node) {
  if (!node.fn) return `all: ${time(node.total)}`;
  return `${node.fn.name}: ${time(node.total)} (${percent(node.total, root.total)}), ` +
    `self ${time(node.self)}, ${count(node.calls)} calls`;
}

function box(node, left, width, pixels) {
  const name = node.fn ? node.fn.name : 'all';
  const made = element('div', { title: describe(node), onclick: () => zoom(node) }, pixels > 30 ? name : '');
  made.classList.toggle('match', Boolean(node.fn) && matches(node.fn));
  made.classList.toggle('outer', node.depth < view.zoom.depth);
  Object.assign(made.style, {
    left: `${100 * left}%`, width: `${100 * width}%`, top: `${node.depth * ROW_PIXELS}px`, background: colour(name),
  });
  return made;
}

// A match inside another is counted once.
function matchedTime(node) {
  return node.fn && matches(node.fn) ? node.total : sum(node.children, matchedTime);
}

function drawFlame() {
  const flame = byId('flame');
  const pixels = flame.clientWidth;
  const boxes = document.createDocumentFragment();
  let deepest = view.zoom.depth;

  function place(node, left, width) {
    boxes.append(box(node, left, width, width * pixels));
    deepest = Math.max(deepest, node.depth);
    for (const child of node.children) {
      const share = child.total / view.zoom.total;
      if (share * pixels >= NARROWEST_PIXELS) place(child, left, share);
      left += share;
    }
  }

  for (let node = view.zoom.parent; node; node = node.parent) boxes.append(box(node, 0, 1, pixels));
  place(view.zoom, 0, 1);
  flame.replaceChildren(boxes);
  flame.style.height = `${(deepest + 1) * ROW_PIXELS}px`;
  flame.classList.toggle('searching', view.query !== '');
  byId('reset').hidden = view.zoom === root;
  byId('matched').textContent = view.query
    ? `Matches take ${percent(matchedTime(root), root.total)} of the time.`
    : 'Callers are above their callees, and width is time. Click to zoom.';
}

function zoom(node) {
  view.zoom = node;
  drawFlame();
}

// The tables

const barStart = (bar) => 2 ** (bar / data.barsPerDoubling);
const barsOf = (fn) => [fn.firstBar, fn.firstBar + fn.bars.length];
const commonBars = data.functions.filter((fn) => fn.bars.length).map(barsOf)
  .reduce(([first, end], own) => [Math.min(first, own[0]), Math.max(end, own[1])], [Infinity, 0]);

const timed = (key) => (fn) => (fn.bars.length ? time(fn[key]) : '-');
const COLUMNS = [
  { key: 'name', title: 'function', show: nameOf },
  { key: 'calls', title: 'calls', show: (fn) => count(fn.calls) },
  { key: 'total', title: 'total', show: (fn) => time(fn.total) },
  { key: 'self', title: 'self', show: (fn) => time(fn.self) },
  { title: 'self %', show: (fn) => percent(fn.self, root.total) },
  { key: 'p50', title: 'p50', show: timed('p50') },
  { key: 'p99', title: 'p99', show: timed('p99') },
  { key: 'max', title: 'max', show: timed('max') },
  { title: commonBars[1] ? commonBars.map((bar) => time(barStart(bar))).join(' to ') : '', show: (fn) => histogram(fn, ...commonBars) },
];

function nameOf(fn) {
  return fn.name + (fn.muted ? '  [muted: partial]' : '') +
    (fn.unfinished ? `  [${count(fn.unfinished)} unfinished]` : '');
}

// Both axes are logarithmic, so that one slow call shows beside a million quick ones.
function histogram(fn, first, end) {
  const bars = element('div', { className: 'bars' });
  const tallest = Math.log1p(Math.max(1, ...fn.bars));
  for (let bar = first; bar < end; bar++) {
    const calls = fn.bars[bar - fn.firstBar] || 0;
    const made = element('i', { title: `${time(barStart(bar))} to ${time(barStart(bar + 1))}: ${count(calls)} calls` });
    made.style.height = calls ? `${Math.max(12, 100 * Math.log1p(calls) / tallest)}%` : 0;
    bars.append(made);
  }
  return bars;
}

const slowCalls = (fn) => fn.slowest.map(([duration, start, pid, tid]) => ({ fn, duration, start, pid, tid }));

function callTable(calls, named) {
  const row = (tag, name, ...cells) => element('tr', {},
    ...(named ? [element(tag, { className: 'name' }, name)] : []), ...cells.map((cell) => element(tag, {}, cell)));
  return element('table', {}, row('th', 'function', 'duration', 'median', 'start', 'process', 'thread'),
    ...calls.map((call) => row('td', call.fn.name, time(call.duration), time(call.fn.p50),
      `${(call.start / 1e9).toFixed(9)}s`, call.pid, call.tid)));
}

function openedRow(fn) {
  const [first, end] = barsOf(fn);
  const axis = element('p', {}, ...[time(barStart(first)), 'calls by duration, log scales', time(barStart(end))]
    .map((text) => element('span', {}, text)));
  const parts = fn.bars.length
    ? [element('div', { className: 'large' }, histogram(fn, first, end), axis), callTable(slowCalls(fn), false)]
    : ['No call of it was seen from entry to exit.'];
  return element('tr', { className: 'opened' },
    element('td', { colSpan: COLUMNS.length }, element('div', {}, ...parts)));
}

function functionRow(fn) {
  const row = element('tr', { className: 'row' },
    ...COLUMNS.map(({ key, show }) => element('td', { className: key || '' }, show(fn))));
  row.onclick = () => {
    view.opened = view.opened === fn ? null : fn;
    drawTables();
  };
  return view.opened === fn ? [row, openedRow(fn)] : [row];
}

function heading({ key, title }) {
  if (!key) return element('th', {}, title);
  const cell = element('th', { className: key }, element('button', {}, title));
  if (key === view.sort) cell.setAttribute('aria-sort', view.descending ? 'descending' : 'ascending');
  cell.onclick = () => {
    view.descending = key === view.sort ? !view.descending : key !== 'name';
    view.sort = key;
    drawTables();
  };
  return cell;
}

function drawTables() {
  const { sort, descending, rows } = view;
  const found = data.functions.filter(matches)
    .sort((a, b) => ((a[sort] > b[sort]) - (a[sort] < b[sort])) * (descending ? -1 : 1));
  const excess = (call) => call.duration - call.fn.p50;
  const slowest = found.flatMap(slowCalls).filter((call) => excess(call) > 0).sort((a, b) => excess(b) - excess(a));

  byId('functions').tHead.rows[0].replaceChildren(...COLUMNS.map(heading));
  byId('functions').tBodies[0].replaceChildren(...found.slice(0, rows).flatMap(functionRow));
  byId('more').hidden = found.length <= rows;
  byId('more').textContent = `Show more (${count(found.length - rows)} left)`;
  byId('slowest').replaceChildren(slowest.length ? callTable(slowest.slice(0, SLOWEST_ROWS), true) : 'None.');
}

// The page

document.title = `${data.title} - xrayd report`;
byId('title').textContent = data.title;
byId('summary').textContent = [
  `${time(root.total)} in ${count(sum(data.functions, (fn) => fn.calls))} calls of ${count(functions.size)} functions`,
  `${count(data.events)} events, ${count(data.lost)} lost`,
  data.started.replace(/T(.*)\..*/, ' $1 UTC'),
].filter(Boolean).join(' · ');
byId('notes').append(...data.notes.map((note) => element('li', {}, note)));
byId('detail').textContent = describe(root);

byId('flame').onmouseover = ({ target }) => { byId('detail').textContent = target.title || describe(view.zoom); };
byId('reset').onclick = () => zoom(root);
byId('more').onclick = () => {
  view.rows += MORE_ROWS;
  drawTables();
};
byId('search').oninput = ({ target }) => {
  view.query = target.value.toLowerCase();
  drawFlame();
  drawTables();
};
document.onkeydown = (event) => {
  if (event.target === byId('search')) return;
  if (event.key === 'Escape') zoom(root);
  if (event.key !== '/') return;
  event.preventDefault();
  byId('search').focus();
};
window.onresize = drawFlame;
drawFlame();
drawTables();
