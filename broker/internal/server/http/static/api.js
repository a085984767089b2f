// Calls the JSON API, and keeps what the page on screen has asked for up to date.

// The server gives up sooner, so this ends only a call to a node that hangs.
const timeoutMillis = 15_000;

let clockOffsetMillis = 0;

// now is the time by the node's clock, which a browser's may be far from.
export const now = () => Date.now() + clockOffsetMillis;

// path encodes the names in a template: path`topics/${name}`.
export const path = (parts, ...names) => String.raw(parts, ...names.map(encodeURIComponent));

// withQuery adds the parameters that have a value.
export function withQuery(base, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return query ? `${base}?${query}` : base;
}

// call returns {data}, or {error: {code, message}}.
async function call(route, options) {
  try {
    const response = await fetch(`api/${route}`, { ...options, signal: AbortSignal.timeout(timeoutMillis) });
    const offset = Date.parse(response.headers.get('Date')) - Date.now();
    clockOffsetMillis = Math.abs(offset) > 3000 ? offset : 0; // the header has whole seconds
    const body = await response.json();
    return response.ok ? { data: body } : { error: body };
  } catch {
    return { error: { code: 'unreachable', message: 'This node does not answer.' } };
  }
}

export const post = (route, body) =>
  call(route, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });

const watched = new Map(); // by route
let changed = () => {};

// onChange sets what draws the page.
export function onChange(listener) {
  changed = listener;
}

export const redraw = () => changed();

// watch returns {data, asOf, error} as last heard, and asks again every so often
// for as long as each drawing of the page calls it. After a failure the old data
// stays, unless the thing itself has gone.
export function watch(route, everyMillis = 2000) {
  if (!watched.has(route)) watched.set(route, { askedAt: -Infinity });
  const entry = watched.get(route);
  entry.wanted = true;
  // Only the status is there without a leader. The rest would just time out.
  if (route !== 'status' && watched.get('status')?.data?.ready === false) {
    return { ...entry, error: { code: 'unavailable', message: 'Needs a leader.' } };
  }
  const wait = entry.error ? Math.min(everyMillis, 2000) : everyMillis;
  if (!entry.asking && performance.now() - entry.askedAt >= wait) ask(route, entry);
  return entry;
}

async function ask(route, entry) {
  Object.assign(entry, { asking: true, askedAt: performance.now() });
  const asOf = now();
  const { data, error } = await call(route);
  Object.assign(entry, { asking: false, error });
  if (data || error.code === 'not_found') Object.assign(entry, { data, asOf });
  changed();
}

// forgetUnwatched drops what the drawing that has just ended did not ask for.
export function forgetUnwatched() {
  for (const [route, entry] of watched) {
    if (!entry.wanted) watched.delete(route);
    entry.wanted = false;
  }
}

// refresh asks for everything again, after a change.
export function refresh() {
  for (const entry of watched.values()) entry.askedAt = -Infinity;
  changed();
}
