// Calls the JSON API, and keeps what the page on screen has asked for up to date.

// The server gives up sooner, so these end only a call to a node that hangs.
const readTimeoutMillis = 15_000;
const changeTimeoutMillis = 60_000;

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

// Failure is why something was not done, in words, with one of the API's codes or 'unreachable'.
export class Failure extends Error {
  constructor(reason, code = 'invalid') {
    super(reason);
    this.code = code;
  }
}

// call returns the reply, and the brokers that it leaves out.
async function call(route, timeoutMillis, { headers, ...options } = {}) {
  let response, data;
  try {
    response = await fetch(`api/${route}`, { ...options, headers: { ...headers, 'Tminus-Console': '1' }, signal: AbortSignal.timeout(timeoutMillis) });
    data = await response.json();
  } catch {
    throw new Failure('this node does not answer', 'unreachable');
  }
  const offset = Date.parse(response.headers.get('Date')) - Date.now();
  clockOffsetMillis = Math.abs(offset) > 3000 ? offset : 0; // the header has whole seconds
  if (!response.ok) throw new Failure(data.reason, data.code);
  return { data, missing: response.headers.get('Tminus-Missing-Broker') };
}

// get and post return the reply, or throw a Failure.
export const get = async (route) => (await call(route, readTimeoutMillis)).data;

export async function post(route, body = {}, headers = {}) {
  const options = { method: 'POST', headers: { ...headers, 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
  return (await call(route, changeTimeoutMillis, options)).data;
}

const watched = new Map(); // by route
let changed = () => {};

// onChange sets what draws the page.
export function onChange(listener) {
  changed = listener;
}

export const redraw = () => changed();

const needsLeader = (route) => !['session', 'status'].includes(route);

// watch returns {data, asOf, missing, error} as last heard, and waitedMillis for a call that
// is under way. It asks again every so often for as long as each drawing of the page calls it.
// After a failure the old data stays, unless the thing or the right to see it has gone.
export function watch(route, everyMillis = 2000) {
  if (!watched.has(route)) watched.set(route, { outdated: true, tookMillis: 0 });
  const entry = watched.get(route);
  entry.wanted = true;
  if (needsLeader(route) && watched.get('status')?.data?.ready === false) {
    return { ...entry, error: new Failure('needs a leader', 'unavailable') }; // it would just time out
  }
  // An open page must not keep the leader busy with what is slow to answer.
  const rest = needsLeader(route) ? 5 * entry.tookMillis : 0;
  const wait = entry.error ? Math.min(everyMillis, 2000) : Math.max(everyMillis, rest);
  if (!entry.asking && (entry.outdated || performance.now() - entry.askedAt >= wait)) ask(route, entry);
  return { ...entry, waitedMillis: entry.asking ? performance.now() - entry.askedAt : 0 };
}

async function ask(route, entry) {
  const [askedAt, asOf] = [performance.now(), now()];
  Object.assign(entry, { asking: true, outdated: false, askedAt });
  try {
    Object.assign(entry, await call(route, readTimeoutMillis), { asOf, error: undefined });
  } catch (error) {
    entry.error = error;
    if (['not_found', 'forbidden', 'unauthorized'].includes(error.code)) entry.data = undefined;
  }
  Object.assign(entry, { asking: false, tookMillis: Math.min(performance.now() - askedAt, 3000) });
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
  for (const entry of watched.values()) entry.outdated = true;
  changed();
}

// forgetAll leaves nothing of one user's data for the next.
export function forgetAll() {
  watched.clear();
  changed();
}
