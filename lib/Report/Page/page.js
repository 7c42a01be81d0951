// Everything around the chart. Text from the report enters the page only
// through `make` and `textContent`, so it is never read as markup.

const ROWS_AT_ONCE = 200;
const MAX_USES_SHOWN = 100;
const MAX_SAVINGS_SHOWN = 12;
const MAX_MOVES_SHOWN = 200;
const ACCESS_VERBS = {read: "reads", write: "writes", update: "reads and writes",
                      start: "starts an access", end: "ends an access"};

const byId = id => document.getElementById(id);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const keepDigits = (key, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && context ? BigInt(context.source) : value;
const data = byId("data").textContent;
// A reviver makes parsing several times slower.
const report = JSON.parse(data, /\d{16}/.test(data) ? keepDigits : undefined);
const arenas = [...report.kernels, ...report.callees];

const getPlace = ([source]) => source ? `${source.file.split("/").pop()}:${source.line}` : "";
const getKind = buffer => buffer.purpose ?? buffer.kind;

/** `order` gives what a click on the heading sorts by, if not the text. */
const COLUMNS = [
  {heading: "buffer", text: buffer => buffer.label},
  {heading: "kind", text: getKind},
  {heading: "size", text: buffer => buffer.size, order: buffer => -buffer.size, className: "number"},
  {heading: "offset", text: buffer => buffer.offset, className: "number"},
  {heading: "peak", text: buffer => buffer.live_at_peak ? "live" : "", order: buffer => !buffer.live_at_peak},
  {heading: "at", text: buffer => getPlace(buffer.location), order: buffer => buffer.location[0]?.line},
  {heading: "kept alive by", text: buffer => buffer.kept_alive_by.map(reason => reason.sentence).join("; and ")},
];

const state = {arena: null, selected: [], hovered: null, order: null, numRows: ROWS_AT_ONCE};
const chart = new Chart(byId("chart"), hover, index => select(index === null ? [] : [index]));

function quote(location) {
  return location.flatMap(({file, line, column, text}) => [
    make("p", {className: "faint"}, `${file}:${line}:${column}`),
    ...(text ? [make("code", {}, text)] : []),
  ]);
}

function describeLifetime({lifetime, windows}) {
  const name = ({lower, upper}) =>
      !state.arena.op ? `[${lower}, ${upper})` : upper - lower > 1 ? `${lower}–${upper - 1}` : lower;
  const times = [...lifetime, ...windows].sort((a, b) => a.lower - b.lower).map(time =>
      "begin" in time ? `${name(time)} (its bytes ${time.begin} to ${time.end})` : name(time));
  return times.length === 0 ? "Never live." : `Live at ${state.arena.op ? "steps " : ""}${times.join(", ")}.`;
}

function describeUses({uses}) {
  if (uses.length === 0) return [];
  const shown = uses.slice(0, MAX_USES_SHOWN).flatMap(({op, access}) => {
    const {name, step, location} = state.arena.ops[op];
    return [make("p", {}, `step ${step}: ${name} ${ACCESS_VERBS[access]}`), ...quote(location)];
  });
  if (uses.length > MAX_USES_SHOWN) shown.push(make("p", {}, `and ${uses.length - MAX_USES_SHOWN} more`));
  return [make("h3", {}, "Ops"), ...shown];
}

function describe(index) {
  if (index === undefined)
    return [make("p", {className: "faint"}, "Point at a buffer for its ops and source lines. Click to keep it here.")];
  const buffer = state.arena.buffers[index];
  const {size, offset, alignment, pinned, callee} = buffer;
  const openCallee = () => showArena(report.kernels.length + callee);
  return [
    make("h2", {}, buffer.label),
    make("p", {}, `${getKind(buffer)}: ${size} bytes, ${pinned ? "pinned " : ""}at offset ${offset}, aligned to ${alignment}.`),
    make("p", {}, describeLifetime(buffer)),
    ...buffer.kept_alive_by.map(({sentence}) => make("p", {}, `Kept alive by ${sentence}.`)),
    ...(callee === null ? [] : [make("button", {onclick: openCallee}, `Open ${report.callees[callee].title}`)]),
    ...quote(buffer.location),
    ...describeUses(buffer),
  ];
}

function showFocus() {
  const {hovered, selected} = state;
  const focus = hovered === null ? selected : [hovered, ...selected];
  byId("details").replaceChildren(...describe(focus[0]));
  chart.mark(focus);
}

function hover(index) {
  if (index === state.hovered) return;
  state.hovered = index;
  showFocus();
}

function select(indices) {
  state.selected = indices;
  for (const row of byId("rows").children) row.classList.toggle("selected", indices.includes(row.bufferIndex));
  showFocus();
}

function reveal(indices) {
  select(indices);
  chart.reveal(indices[0]);
  byId("picture").scrollIntoView({block: "nearest"});
}

function makeRow(index) {
  const cells = COLUMNS.map(({text, className = ""}) => make("td", {className}, `${text(state.arena.buffers[index])}`));
  return make("tr", {
    bufferIndex: index, tabIndex: 0, className: state.selected.includes(index) ? "selected" : "",
    onclick: () => reveal([index]), onkeydown: event => event.key === "Enter" && reveal([index]),
    onpointerenter: () => hover(index), onpointerleave: () => hover(null),
  }, ...cells);
}

function showRows(numRows = ROWS_AT_ONCE) {
  const {arena: {buffers}, order} = state;
  const wanted = byId("filter").value.toLowerCase();
  const matches = buffer => [buffer.label, getKind(buffer), getPlace(buffer.location)]
      .some(text => text.toLowerCase().includes(wanted));
  const indices = [...buffers.keys()].filter(index => matches(buffers[index]));
  if (order) {
    const keys = buffers.map(order);
    indices.sort((a, b) => (keys[a] > keys[b]) - (keys[a] < keys[b]));
  }
  state.numRows = numRows;
  byId("rows").replaceChildren(...indices.slice(0, numRows).map(makeRow));
  byId("more").hidden = indices.length <= numRows;
  byId("more").textContent = `Show more of the other ${indices.length - numRows}`;
}

function showSavings({savings, caveat}) {
  const items = savings.slice(0, MAX_SAVINGS_SHOWN).map(({sentence, buffers}) =>
      make("li", {}, make("button", {className: "plain", onclick: () => reveal(buffers)}, sentence)));
  if (savings.length > MAX_SAVINGS_SHOWN)
    items.push(make("li", {}, `and ${savings.length - MAX_SAVINGS_SHOWN} more that save no more than these`));
  if (caveat) items.push(make("li", {}, caveat));
  byId("savings").replaceChildren(...items);
  byId("savings-section").hidden = items.length === 0;
}

function showMoves({assignment}) {
  const buffers = assignment?.buffers ?? [];
  const items = buffers.slice(0, MAX_MOVES_SHOWN).map(({sentence, stays}) => make("li", {},
      stays.length ? make("button", {className: "plain", onclick: () => reveal(stays)}, sentence) : sentence));
  if (buffers.length > MAX_MOVES_SHOWN)
    items.push(make("li", {}, `and ${buffers.length - MAX_MOVES_SHOWN} more, which the text report lists`));
  byId("moves").replaceChildren(...items);
  byId("moves-section").hidden = items.length === 0;
}

function showTensorMemory({tensor_memory}) {
  const columns = [...COLUMNS.slice(0, 4), {heading: "lanes", text: buffer => buffer.lanes}, ...COLUMNS.slice(4)];
  const buffers = tensor_memory?.buffers ?? [];
  byId("tensor-columns").replaceChildren(...columns.map(({heading, className = ""}) => make("th", {className}, heading)));
  byId("tensor-rows").replaceChildren(...buffers.map(buffer =>
      make("tr", {}, ...columns.map(({text, className = ""}) => make("td", {className}, `${text(buffer)}`)))));
  byId("tensor-section").hidden = buffers.length === 0;
}

function showArena(index) {
  const arena = arenas[index];
  Object.assign(state, {arena, selected: [], hovered: null});
  byId("arenas").selectedIndex = index;
  byId("title").textContent = arena.title;
  document.title = `smem: ${arena.title}`;
  byId("summary").replaceChildren(...arena.summary.map(({heading, text}) => {
    const isOver = ["limit", "tensor memory"].includes(heading) && text.includes("does not fit");
    const className = heading === "note" ? "note" : isOver ? "bad" : "";
    return make("div", {className}, make("dt", {}, heading), make("dd", {}, text));
  }));
  byId("to-limit").hidden = arena.limit === null;
  for (const key of document.querySelectorAll(".added, .given")) key.hidden = !arena.op;
  showSavings(arena);
  showMoves(arena);
  showTensorMemory(arena);
  showRows();
  chart.show(arena);
  showFocus();
}

byId("columns").append(...COLUMNS.map(({heading, text, order = text, className = ""}) => {
  const onclick = () => {
    state.order = order;
    showRows();
  };
  return make("th", {className}, make("button", {className: "plain", onclick}, heading));
}));
for (const {title, bytes, fits} of arenas)
  byId("arenas").append(make("option", {}, `${title}: ${bytes} bytes${fits ? "" : ", does not fit"}`));
byId("arenas").hidden = arenas.length < 2;
byId("arenas").onchange = event => showArena(event.target.selectedIndex);
byId("filter").oninput = () => showRows();
byId("more").onclick = () => showRows(state.numRows + ROWS_AT_ONCE);
byId("whole").onclick = () => chart.showAll();
byId("to-limit").onclick = () => chart.showAll(true);
byId("main").hidden = arenas.length === 0;
// A kernel that does not fit is what the reader came for.
if (arenas.length !== 0) showArena(Math.max(arenas.findIndex(arena => !arena.fits), 0));
