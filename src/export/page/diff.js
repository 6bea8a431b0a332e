// The views of a diff: the table of `xrayctl diff`, and a differential flame graph.
import { data, functions, records } from 'page/data.js';
import { button, element, figure, heading, hint, withShortNames } from 'page/dom.js';
import { buildTree, flameGraph } from 'page/flame.js';
import { count, plural, signedTime, time } from 'page/format.js';
import { searchResult, searchTest } from 'page/search.js';
import { adjust, state } from 'page/state.js';
import { link, remarks, sortedTable } from 'page/table.js';

const SIDES = ['before', 'after'];
const FAINTEST_CHANGE = 0.02; // of the largest change in a stack's self time
const OPEN_FINDINGS = 6; // more start folded

const OUTCOMES = {
  passed: { word: 'Passed', style: 'better' },
  doubtful: { word: 'Passed', more: ', but the runs cannot rule out a rise. With --strict, the command says why.' },
  undecided: { word: 'Cannot tell for' },
  failed: { word: 'Failed', style: 'worse' },
};

// What the rules of --fail-if made of the comparison.
export function gateVerdict({ outcome, rules, findings }) {
  const { word, style, more } = OUTCOMES[outcome];
  const flags = element('code', {}, rules.map((rule) => `--fail-if ${rule}`).join(' '));
  const items = findings.map((finding) => element('li', {}, withShortNames(finding)));
  const list = element('ul', {}, items);
  return element(
    'div',
    { id: 'gate' },
    element('p', {}, element('strong', { class: style }, word), ' ', flags, more),
    items.length > OPEN_FINDINGS
      ? element('details', {}, element('summary', {}, plural(items.length, 'reason')), list)
      : items.length > 0 && list,
  );
}

function nameCell(fn) {
  const name = element('span', { class: 'symbol', title: fn.name.label }, fn.name.brief);
  return [data.stacks ? link({ view: 'flame', q: fn.name.label }, `fn-${fn.id}`, name) : name, remarks(fn.remarks)];
}

const percentColumn = (title) => ({ title, class: 'change', cell: (fn) => fn[title] });

export function changesView() {
  const test = searchTest();
  const found = functions.filter((fn) => test(fn.name));
  const format = data.metric === 'calls' ? count : time;
  const columns = [
    { title: 'function', key: (fn) => fn.name.label, cell: nameCell },
    ...SIDES.map((side) => ({
      title: side,
      class: 'roomy',
      key: (fn) => fn[side] ?? 0,
      cell: (fn) => (fn[side] === null ? '-' : figure(Math.round(fn[side]), format)),
    })),
    { ...percentColumn('change'), key: (fn) => (fn.after === fn.before ? 1 : fn.after / fn.before) },
    percentColumn('noise'),
    percentColumn('calls'),
    { title: 'verdict', cell: (fn) => element('span', { class: fn.verdict }, fn.verdict) },
  ];
  return [
    heading(`Changes in ${data.metric}`),
    hint('Each value is the median run’s. Changes that are more than noise come first.'),
    searchResult(found.length, 'function'),
    sortedTable('Changes', columns, found),
  ];
}

const ownChange = (node) => (node.parent ? node.afterSelf - node.beforeSelf : 0);

// A strong colour needs the verdict on the whole function to agree, or noise would look like a find.
function look(node, largest) {
  const change = ownChange(node);
  const share = Math.abs(change) / largest;
  if (!(share >= FAINTEST_CHANGE)) return { text: node.name.short, colour: 'hsl(0 0% 88%)' };
  const isReal = functions[node.id]?.verdict === (change > 0 ? 'worse' : 'better');
  const lightness = isReal ? 78 - 12 * share : 91 - 5 * share;
  const mark = isReal ? `${change > 0 ? '▲' : '▼'} ` : '';
  return { text: mark + node.name.short, colour: `hsl(${change > 0 ? 4 : 212} 90% ${lightness}%)` };
}

function figures(node) {
  const total = `${time(node.before)} to ${time(node.after)}`;
  if (!node.parent) return total;
  const fn = functions[node.id];
  const calls = `calls ${count(node.beforeCalls)} to ${count(node.afterCalls)}`;
  return `${total}, self ${signedTime(ownChange(node))}, ${calls}${fn ? `; on all stacks: ${fn.verdict}` : ''}`;
}

let stacks;

function readStacks() {
  const [before, after] = data.stacksTotal;
  const fields = ['depth', 'id', 'beforeCalls', 'afterCalls', 'before', 'after', 'beforeSelf', 'afterSelf'];
  const nodes = buildTree({ before, after }, records(data.stacks, ...fields));
  for (const node of nodes) node.children.sort((a, b) => b.before + b.after - a.before - a.after);
  return nodes;
}

export function diffFlameView() {
  const title = heading('Differential flame graph');
  if (!data.stacks)
    return [title, hint('A file from “report --json” has no stacks. Compare two traces to get the graph.')];
  stacks ??= readStacks();
  const side = state.side === 'before' ? 'before' : 'after';
  const largest = stacks.reduce((most, node) => Math.max(most, Math.abs(ownChange(node))), 0);
  const sideButton = (name) => button(name, () => adjust({ side: name }), { 'aria-pressed': String(name === side) });
  return [
    title,
    hint(
      'Red: the stack’s self time in the mean run rose. Blue: it fell. A strong colour with ▲ or ▼ means that the ',
      'function’s verdict agrees; a pale one may be noise. Stacks that are gone show with the widths of before.',
    ),
    element('p', { class: 'actions' }, 'Widths are the time', SIDES.map(sideButton)),
    flameGraph(stacks, { weight: (node) => node[side], figures, look: (node) => look(node, largest) }),
  ];
}
