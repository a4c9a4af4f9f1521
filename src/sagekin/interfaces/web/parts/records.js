// Opening a record or its document, asking why, and forgetting: the same from every page.

import { request } from "../api.js";
import { may } from "../connection.js";
import { post, set, state, use } from "../store.js";
import { h } from "../view.js";
import { button, confirmed, decision, dialog, tag, toast } from "./controls.js";
import { markdown } from "./markdown.js";
import { advice, counted, when, who } from "./words.js";

const KINDS = { "guest-act": "other agent", notification: "notice", act: "action" };
const PREVIEWED = 8;

export const recordLink = (seq, label = `#${seq}`) =>
  may("read") ? button(label, () => open(seq), ".link") : label;

export const whyButton = (seq) => may("read") && button("Why", () => openWhy(seq), ".link");

/** With a link for each number of a record, as in "[#12]". */
export const linked = (text, rest = (part) => part) =>
  text
    .split(/(?<![\w&])#(\d+)\b/)
    .map((part, at) => (at % 2 ? recordLink(Number(part)) : rest(part)));

export const describe = (moment) => [
  tag(KINDS[moment.kind] ?? moment.kind),
  moment.status && tag(moment.status),
  h("span", when(moment.time)),
  moment.who && h("span", who(moment.who)),
  moment.conversation && h("a", { href: `#chat/${moment.conversation}` }, "Open the conversation"),
];

/** What came from a file is shown in its place there. */
async function open(seq) {
  const { kind, body } = await request("GET", `/events/${seq}`);
  (kind === "note" && body?.key ? openDocument : openRecord)(seq);
}

export function openDocument(seq) {
  set({ around: seq });
  dialog("Document", (close) => {
    const found = use(`/documents/${state.around}`);
    if (!found) return null;
    const go = (to, label) => to && button(label, () => set({ around: to }), ".further");
    return [
      h("h3", found.title),
      h("p.about", found.source?.replace(/^upload:/, "Uploaded as ")),
      found.is_superseded && h("p.caution", "This has left its file since, and is no longer used."),
      go(found.earlier, "Earlier"),
      found.parts.map((part, at) => passage(part, found.parts[at - 1], seq, close)),
      go(found.later, "Later"),
    ];
  });
}

function passage(part, before, cited, close) {
  const heading = part.title !== before?.title && part.title?.split(" / ").slice(1).join(" › ");
  const mounted = (node) => part.seq === state.around && node.scrollIntoView({ block: "center" });
  const erase = async () => (await forget({ seqs: [cited] })) && close();
  return h(
    ".passage",
    { key: part.seq, mounted, "aria-current": part.seq === cited && "location" },
    heading && h("h4", heading),
    part.speaker && h("p.about", `${who(part.speaker)}, ${when(part.time)}`),
    part.markdown ? markdown(part.markdown) : h("p.words", part.text),
    part.seq === cited &&
      may("owner") &&
      h(".meta", decision("Forget this passage", erase, ".link")),
  );
}

function openRecord(seq) {
  dialog(`Record #${seq}`, (close) => {
    const event = use(`/events/${seq}`);
    if (!event) return null;
    const erase = async () => (await forget({ seqs: [seq] })) && close();
    const parent = (each) => h("p.clipped", recordLink(each.seq), ` ${each.text}`);
    return [
      h(".meta", describe(event)),
      h("p.words", event.text),
      event.parents.length > 0 && [h("h3", "It came from"), event.parents.map(parent)],
      event.body && [
        h(
          "details",
          h("summary", "As it is stored"),
          h("pre", JSON.stringify(event.body, null, 2)),
        ),
        h(
          ".row",
          event.is_decision && button("Why", () => openWhy(seq)),
          may("owner") && decision("Forget", erase),
        ),
      ],
    ];
  });
}

function openWhy(seq) {
  dialog("Why", () => h(".words.reasons", linked(use(`/why/${seq}`)?.lines.join("\n") ?? "")));
}

/** Shows what would go, and asks. `path` is any route that takes `dry_run`. Gives whether it went. */
export async function forget(what, path = "/forget") {
  const plan = await request("POST", path, { ...what, dry_run: true });
  if (!plan.erased.length && path === "/forget") throw new Error("Nothing in memory has that.");
  const derived = new Set(plan.derived);
  const named = plan.erased.filter((seq) => !derived.has(seq));
  const quoted = await Promise.all(
    named.slice(0, PREVIEWED).map((seq) => request("GET", `/events/${seq}`)),
  );
  const agreed = await confirmed("Forget for good?", "Forget", () => [
    quoted.map((each) => h("blockquote", around(each.text, what.match))),
    named.length > PREVIEWED && h("p.about", `And ${named.length - PREVIEWED} more.`),
    h(
      "p",
      `This erases ${counted(named.length, "record")}`,
      derived.size > 0 && `, and ${derived.size} more that came from them`,
      ". It cannot be undone.",
    ),
    plan.out_of_reach.length > 0 &&
      h(
        "details",
        h("summary", "What it cannot reach"),
        plan.out_of_reach.map((each) => h("p.about", advice(each))),
      ),
  ]);
  if (agreed) await post(path, what).then(() => toast("Forgotten."));
  return agreed;
}

function around(text, words = "") {
  const start = Math.max(0, text.toLowerCase().indexOf(words.toLowerCase()) - 80);
  return `${start ? "…" : ""}${text.slice(start, start + 220)}${text.length > start + 220 ? "…" : ""}`;
}

/** It can be taken back from the message that follows, or later from the timeline. */
export function retractButton(seq, label = "Retract") {
  const undo = () => post(`/facts/${seq}/reinstate`);
  const retract = () =>
    post(`/facts/${seq}/retract`).then(() => toast("It no longer holds.", undo));
  return may("owner") && decision(label, retract, ".link");
}
