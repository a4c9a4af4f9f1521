// The one way to hold state. Views read `state` and `use`, and are drawn again when either changes.
// What the server knows is never copied into `state`: it is fetched again when it may have changed.

import { request } from "./api.js";

const OLDEST_MS = 30_000; // Some things change with time alone, as a request that expires does.

export const state = {};
const fetched = new Map();
let [used, draw, isDue, edition] = [new Set(), () => {}, false, 0];

export function set(changes) {
  Object.assign(state, changes);
  if (isDue) return;
  isDue = true;
  // Not at the next frame, since a hidden tab has none and must still show a reminder.
  queueMicrotask(() => {
    [isDue, used] = [false, new Set()];
    draw();
    for (const path of fetched.keys()) if (!used.has(path)) fetched.delete(path);
  });
}

export function drawWith(view) {
  draw = view;
}

/** Drops all that was held, as when someone else signs in. */
export function reset() {
  for (const name of Object.keys(state)) delete state[name];
  fetched.clear();
}

/**
 * What the server has at this path, or undefined until it has answered. While the answer to another
 * query is on its way, the last one stands. `every` is for what changes with no event to show it.
 */
export function use(path, query = {}, every = OLDEST_MS) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => (value ? [[name, value]] : [])),
  );
  const url = `${path}?${new URLSearchParams(pairs)}`;
  const version = `${state.pulse?.stamp} ${edition} ${url}`;
  const held = fetched.get(path) ?? fetched.set(path, {}).get(path);
  const isOld = !document.hidden && Date.now() - held.time > every;
  if (!held.isLoading && !state.isLost && (held.version !== version || isOld)) {
    load(held, url, version);
  }
  used.add(path);
  return held.data;
}

async function load(held, url, version) {
  held.isLoading = true;
  try {
    Object.assign(held, { data: await request("GET", url), error: null });
  } catch (error) {
    // With no status the connection was lost, and what was shown may as well stay.
    if (error.status) Object.assign(held, { data: undefined, error });
  }
  Object.assign(held, { isLoading: false, version, time: Date.now() });
  set({});
}

/** Draws a view, and says whether what it uses is still on its way, or has failed. */
export function following(view) {
  const outer = used;
  used = new Set();
  const content = view();
  const held = [...used].map((path) => fetched.get(path));
  used = new Set([...outer, ...used]);
  const errors = [...new Set(held.flatMap(({ error }) => error?.message ?? []))];
  return { content, errors, isBusy: held.some((each) => !each.time) };
}

export function refresh() {
  edition += 1;
  set({});
}

export async function write(method, path, body) {
  try {
    return await request(method, path, body);
  } finally {
    refresh();
  }
}

export const post = (path, body) => write("POST", path, body);
