// Draws the top of the page once, and below it the view that the address names.
import { callView } from 'page/call.js';
import { data } from 'page/data.js';
import { changesView, diffFlameView, gateVerdict } from 'page/diff.js';
import { announce, byId, element, heading, hint } from 'page/dom.js';
import { plural } from 'page/format.js';
import { functionView } from 'page/function.js';
import { flameView, functionsView, slowestView } from 'page/overview.js';
import { adjust, go, startDrawing, state } from 'page/state.js';
import { link } from 'page/table.js';

const OPEN_NOTES = 6; // more start folded

// A view returns its elements, or null if the address names nothing. Those with a tab can be searched.
const VIEWS = {
  report: [
    { name: '', tab: 'Functions', draw: functionsView },
    { name: 'flame', tab: 'Flame graph', draw: flameView },
    { name: 'slowest', tab: 'Slowest calls', draw: slowestView },
    { name: 'function', draw: functionView },
    { name: 'call', draw: callView },
  ],
  diff: [
    { name: '', tab: 'Changes', draw: changesView },
    { name: 'flame', tab: 'Flame graph', draw: diffFlameView },
  ],
}[data.kind];

const main = byId('view');
const search = byId('search');
const currentView = () => VIEWS.find(({ name }) => name === (state.view ?? ''));

function drawTop() {
  const started = data.started?.replace(/T(.*)\..*/, ' $1 UTC');
  const notes = element(
    'ul',
    {},
    data.notes.map((note) => element('li', {}, note)),
  );
  const parts = [
    data.gate && gateVerdict(data.gate),
    element('p', { id: 'summary' }, [started && `Recorded ${started}.`, ...data.summary].filter(Boolean).join(' ')),
    data.filter && element('p', { id: 'filter' }, 'Only part of the trace: ', element('code', {}, data.filter)),
    data.notes.length &&
      element(
        'details',
        { id: 'notes', open: data.notes.length <= OPEN_NOTES },
        element('summary', {}, plural(data.notes.length, 'note')),
        notes,
      ),
  ];
  byId('title').textContent = data.title || 'xrayd';
  byId('about').append(...parts.filter(Boolean));
}

function tab(view) {
  const made = link({ view: view.name, q: state.q }, `tab-${view.name}`, view.tab);
  if (view === currentView()) made.setAttribute('aria-current', 'page');
  return made;
}

function draw({ focus, top = scrollY }) {
  const parts = currentView()?.draw() ?? [heading('Not found'), hint('This address is from another page.')];
  main.replaceChildren(...parts.flat().filter(Boolean));
  main.removeAttribute('aria-busy');
  byId('tabs').replaceChildren(...VIEWS.filter((view) => view.tab).map(tab));
  if (search.value !== (state.q ?? '')) search.value = state.q ?? '';
  document.title = `${main.querySelector('h2').textContent} - ${data.title} - xrayd`;
  announce(byId('matches')?.textContent ?? '');
  scrollTo(0, top);
  if (!focus || focus === search.dataset.key) return;
  (document.querySelector(`[data-key="${CSS.escape(focus)}"]`) ?? main.querySelector('h2')).focus({
    preventScroll: true,
  });
}

function listen() {
  let width = innerWidth;
  search.dataset.key = 'search';
  search.oninput = () => (currentView()?.tab ? adjust({ q: search.value, rows: '' }) : go({ q: search.value }, true));
  search.onkeydown = (event) => {
    if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
    event.preventDefault();
    main.querySelector('tbody a, .boxes')?.focus();
  };
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
    search.select();
  });
  addEventListener('resize', () => {
    if (width !== innerWidth && main.querySelector('.boxes')) adjust({});
    width = innerWidth;
  });
}

drawTop();
listen();
startDrawing(draw);
