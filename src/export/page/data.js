// The page's data, as ../html writes it. Times are in nanoseconds. A name is a place in `names`,
// which starts with the names of `functions`, in their order. A long list is a flat array of
// numbers, which records() cuts up.
//
// Every page:  kind, title, filter, summary[], notes[], functions[], names[], and for the flame
//              graph stacks[] (callers first), stacksTotal and leastStack (smaller ones are left out)
// A report:    started, inputs, hasSchedule, hidesCalls, barsPerDoubling, windows[] (see timeline.js),
//              and for each function details[] with callers[], callees[] and slowest[]
// A diff:      metric, and gate if it had --fail-if; it has no stacks if a side is a baseline file

async function load() {
  const text = atob(document.getElementById('data').textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream('gzip'))).json();
}

// records([1, 2, 3, 4], 'a', 'b') is [{ a: 1, b: 2 }, { a: 3, b: 4 }].
export function records(values, ...fields) {
  const list = [];
  for (let i = 0; i < values.length; ) {
    const record = {};
    for (const field of fields) record[field] = values[i++];
    list.push(record);
  }
  return list;
}

export const data = await load();

// `brief` is the label cut to fit a table, and `short` is the name without parameters.
export const names = records(data.names, 'label', 'brief', 'short');
for (const name of names) {
  name.brief ||= name.label;
  name.short ||= name.label;
}

export const functions = data.functions;
functions.forEach((fn, id) => {
  Object.assign(fn, data.details?.[id], { id, name: names[id] });
  fn.slowest?.forEach((call, place) => {
    Object.assign(call, { fn, rank: place + 1 });
  });
});
