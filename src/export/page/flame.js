// A flame graph, for a report and for a diff. Callers are above their callees.
import { boxChart, fullWidth, MOST_BOXES } from 'page/boxes.js';
import { data, names } from 'page/data.js';
import { button, copyButton, element, hint } from 'page/dom.js';
import { percent, time } from 'page/format.js';
import { searchResult, searchTest } from 'page/search.js';
import { go, state, stateNumber } from 'page/state.js';

const NARROWEST_PIXELS = 1.5;
const ALL = { label: 'all', brief: 'all', short: 'all' };

// Links records that have `depth` and `id` into a tree below `root`. Returns all, the root first.
export function buildTree(root, stacks) {
  const nodes = [Object.assign(root, { depth: 0, name: ALL }), ...stacks];
  const path = [];
  for (const [place, node] of nodes.entries()) {
    Object.assign(node, { place, name: node.name ?? names[node.id], parent: path[node.depth - 1], children: [] });
    node.parent?.children.push(node);
    path[node.depth] = node;
  }
  return nodes;
}

// Returns { node, left, width } for `top`, its callers, and its callees that are wide enough.
function layOut(top, weight, narrowest) {
  const placed = [];
  for (let node = top.parent; node; node = node.parent) placed.unshift({ node, left: 0, width: 1 });

  function place(node, start, width) {
    let left = start;
    placed.push({ node, left, width });
    for (const child of node.children) {
      const share = weight(child) / weight(top);
      if (share >= narrowest) place(child, left, share);
      left += share;
    }
  }

  place(top, 0, 1);
  return placed.length > MOST_BOXES ? layOut(top, weight, narrowest * 1.5) : placed;
}

// A match inside another counts once.
function matchedWeight(node, matches, weight) {
  if (matches.has(node.name)) return weight(node);
  return node.children.reduce((sum, child) => sum + matchedWeight(child, matches, weight), 0);
}

// `weight(node)` is a box's width, `figures(node)` its description, and `look(node)` its text and
// colour. `opens(node)` is the state that has more about its function, if there is one.
export function flameGraph(nodes, { weight, figures, look, opens = () => null }) {
  const top = nodes[stateNumber('zoom', 0)] ?? nodes[0];
  const used = new Set(nodes.slice(1).map((node) => node.name));
  const matches = new Set(state.q ? [...used].filter(searchTest()) : []);
  const zoom = (node) => node !== top && go({ ...state, zoom: node.place || '' }, true);
  const open = (node) => opens(node) && go(opens(node));

  const { chart, detail, draw } = boxChart({
    id: 'flame',
    label: 'Flame graph',
    describe: ({ node }) => ({
      name: node.name.brief,
      figures: figures(node),
      actions: [
        opens(node) && button('Open function', () => open(node)),
        node.parent && copyButton('name', node.name.label),
        top.parent && button('Reset zoom', () => zoom(nodes[0])),
      ],
    }),
    keys: { Enter: ({ node }) => zoom(node), Escape: () => zoom(nodes[0]), f: ({ node }) => open(node) },
  });
  const boxes = layOut(top, weight, NARROWEST_PIXELS / fullWidth()).map((box) => {
    const { node } = box;
    const kind = matches.has(node.name) ? 'match' : state.q || node.depth < top.depth ? 'faded' : null;
    return { ...box, ...look(node), row: node.depth, level: node.depth + 1, class: kind };
  });
  draw(boxes, boxes[top.depth]);

  const share = percent(matchedWeight(nodes[0], matches, weight), weight(nodes[0]));
  return [
    searchResult(matches.size, 'function', `, with ${share} of the time`),
    detail,
    chart,
    hint(
      'Click a box to zoom. ',
      element(
        'span',
        { class: 'keys' },
        `Keys: arrows move, Enter zooms, Esc zooms out${data.details ? ', f opens the function' : ''}.`,
      ),
      data.leastStack > 0 && ` Stacks of less than ${time(data.leastStack)} are left out, to keep the page small.`,
    ),
  ];
}
