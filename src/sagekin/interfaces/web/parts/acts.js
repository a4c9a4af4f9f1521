// An act, as it waits for the owner and as it has turned out.

import { may } from "../connection.js";
import { post } from "../store.js";
import { h } from "../view.js";
import { decision, tag, toast } from "./controls.js";
import { whyButton } from "./records.js";
import { advice, doing, exposed, spaced, value } from "./words.js";

const IN_THE_DIFF = ["text", "old", "new"];
const LINES = { "+": ".added", "-": ".removed", "@": ".hunk" };
const ASKERS = { schedule: "a schedule", order: "a standing order", peer: "another agent" };

export function diff(text) {
  const isDiff = text.startsWith("--- ");
  const line = (each, at) =>
    h(`span${(isDiff && (at < 2 ? ".hunk" : LINES[each[0]])) || ""}`, `${each}\n`);
  return h("pre.diff", { tabindex: 0 }, text.trimEnd().split("\n").map(line));
}

/** Nothing in it is shortened: what the owner approves must be all that happens. */
export function waitingCard(act) {
  const isDiff = act.preview.startsWith("--- ");
  const args = Object.entries(act.args).filter(([name]) => !(isDiff && IN_THE_DIFF.includes(name)));
  const approve = async () => {
    const done = await post(`/acts/${act.seq}/approve?resume=true`);
    toast((done.result ?? done.reason).slice(0, 200));
  };
  return h(
    "article.card.waiting",
    { key: act.seq, "aria-label": `${doing(act)} waits for you` },
    h(".spread", h("p", h("b", `${doing(act)}?`)), h(".meta", whyButton(act.seq))),
    h(
      "p.about",
      act.reason,
      act.asker !== "owner" && ` It was asked for by ${ASKERS[act.asker] ?? act.asker}.`,
    ),
    h(
      "dl",
      args.map(([name, given]) => [h("dt", exposed(spaced(name))), h("dd", value(given))]),
    ),
    act.outside.map((path) => h("p.trouble", `Outside the workspace: ${exposed(path)}`)),
    act.tainted && h("p.caution", "It chose this after reading text that you did not write."),
    act.preview && diff(exposed(act.preview)),
    h(
      ".row",
      decision("Approve", approve, ".primary"),
      decision("Deny", () => post(`/acts/${act.seq}/deny`)),
    ),
  );
}

export const undoButton = (seq) =>
  may("owner") &&
  decision("Undo", () => post(`/acts/${seq}/undo`).then(() => toast("Undone.")), ".link");

export function actLine(act) {
  const words = {
    done: act.told || act.result?.slice(0, 600) || doing(act),
    undone: `${doing(act)}. You took this back.`,
    pending: `${doing(act)}. This waits for the owner.`,
    failed: `${doing(act)}. ${act.result?.slice(-300)}`,
  };
  return h(
    ".act",
    { key: act.seq },
    tag(act.status),
    h(
      "p.words",
      words[act.status] ?? [`${doing(act)}. `, advice(`${act.reason} ${act.next ?? ""}`)],
    ),
    act.undoable && undoButton(act.seq),
  );
}
