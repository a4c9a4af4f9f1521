// Signing in and out, and the pulse by which the page hears of every change.

import { request } from "./api.js";
import { toast } from "./parts/controls.js";
import { refresh, reset, set, state } from "./store.js";

const [PATIENCE_MS, RETRY_MS] = [10_000, 1000];
let listening = 0;

export const may = (scope) => state.pulse.scopes.some((each) => [scope, "owner"].includes(each));

/** The work that is under way, or has only just ended. */
export const activities = (kind) => state.pulse.activities.filter((each) => each.kind === kind);

export const isOver = (activity) => !["waiting", "working"].includes(activity.state);

/** With no secret, it signs out. Another's drafts are never left for whoever comes next. */
export function signIn(secret, trouble) {
  if (secret !== localStorage.token) {
    for (const key of Object.keys(localStorage)) if (key !== "theme") localStorage.removeItem(key);
    if (secret) localStorage.token = secret;
  }
  listen(trouble);
}

export async function signInWithTicket(ticket) {
  try {
    signIn((await request("POST", "/sign-in", undefined, { secret: ticket })).token);
  } catch (error) {
    listen(error.status === 401 ? "That link has been used, or is too old." : error.message);
  }
}

/** It asks again as soon as it is answered, with no timer, which a hidden tab would slow down. */
export async function listen(trouble) {
  const mine = ++listening;
  reset();
  set({ isOutside: !localStorage.token, trouble });
  while (localStorage.token && mine === listening) {
    try {
      const path = `/pulse?after=${state.isLost ? "" : (state.pulse?.version ?? "")}`;
      const pulse = await request("GET", path, undefined, {
        signal: AbortSignal.timeout(PATIENCE_MS),
      });
      if (mine === listening) hear(pulse);
    } catch (error) {
      if (mine !== listening) return;
      if ([401, 403].includes(error.status)) return signIn(null, error.message);
      set({ isLost: true });
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

function hear(pulse) {
  if (state.pulse && state.pulse.run !== pulse.run) toast("The agent was restarted, and is back.");
  if (state.isLost) refresh();
  set({ pulse, isLost: false });
}

addEventListener("storage", (event) => [null, "token"].includes(event.key) && listen());
