// The view of one slow call, as `xrayctl slowest` gives it, and the threads around it.
import { data, functions, names, records } from 'page/data.js';
import { element, figure, heading, hint, section, withShortNames } from 'page/dom.js';
import { moment, plural, time } from 'page/format.js';
import { nameWord, xrayctl } from 'page/function.js';
import { callLink } from 'page/overview.js';
import { stateNumber } from 'page/state.js';
import { countColumn, nameLink, remarks, scrollingTable, timeColumn } from 'page/table.js';
import { timeline } from 'page/timeline.js';

const INDENTED_LEVELS = 16; // deeper lines give their level as a number

function nameCell(line, place) {
  return element(
    'div',
    { class: 'indented', style: `--level: ${Math.min(line.depth, INDENTED_LEVELS)}` },
    line.depth > INDENTED_LEVELS && `[${line.depth}] `,
    line.blamed === 1 && '* ',
    nameLink(line.id, `line-${place}`),
    remarks(names[line.remarks].label),
  );
}

function tree(call) {
  const lines = records(call.tree, 'depth', 'id', 'calls', 'total', 'typical', 'self', 'blamed', 'remarks');
  if (!lines.length) return hint('Its entry is not in the trace. The timeline shows what is left of it.');
  const columns = [
    { title: 'function', cell: nameCell },
    timeColumn('total'),
    { title: 'typical', cell: (line) => (line.typical ? figure(line.typical, time) : '-') },
    timeColumn(data.hidesCalls ? 'rest' : 'self', (line) => line.self),
    countColumn('calls'),
  ];
  return [
    scrollingTable('Calls inside this one', columns, lines, { rowClass: (line) => line.blamed === 1 && 'blamed' }),
    hint(
      'A * marks the path to the cause. Callees of less than 1% are left out.',
      data.hidesCalls === 1 && ' The rest is the self time and the callees that the filter hides.',
      call.omittedLines > 0 && ` ${plural(call.omittedLines, 'more line')} did not fit; the command below prints them.`,
    ),
  ];
}

export function callView() {
  const fn = functions[stateNumber('fn')];
  const call = fn?.slowest[stateNumber('rank') - 1];
  if (!call?.sentences) return null;
  const others = fn.slowest.map((other) => {
    const made = callLink(other, `#${other.rank} ${time(other.duration)}`);
    if (other === call) made.setAttribute('aria-current', 'page');
    return made;
  });
  const sentence = (text) =>
    element(
      'li',
      { class: text.startsWith('cause: ') && 'cause' },
      /^(cause|source|also): /.test(text) ? withShortNames(text) : text,
    );
  return [
    heading(nameLink(fn.id, 'function'), ` #${call.rank}`),
    element('p', { id: 'headline' }, call.heading),
    element('p', { id: 'where' }, 'at ', figure(call.start, moment), ` in ${names[call.thread].label}`),
    call.sentences.length > 0 && element('ul', { id: 'sentences' }, call.sentences.map(sentence)),
    others.length > 1 && element('p', { class: 'actions' }, 'Its slowest calls:', others),
    section('tree', 'Beside a typical call', tree(call)),
    section('threads', 'All threads at that time', timeline(call)),
    section('in-terminal', 'In a terminal', xrayctl('slowest', nameWord(fn), '-n', call.rank)),
  ];
}
