// Opening a record, asking why, and forgetting: the same from every page.

import { get, post } from "./api.js";
import { button, confirmed, counted, dialog, el, tag, toast } from "./dom.js";

const KINDS = { "guest-act": "other agent", notification: "notice" };

export const when = (time) => time.slice(0, 16).replace("T", " ");
export const who = (name) => (name === "owner" ? "you" : name);

export const recordLink = (seq, label = `#${seq}`, after = undefined) =>
  button(label, () => openRecord(seq, after), ".link");

export const whyButton = (seq) => button("Why", () => openWhy(seq), ".link");

export function describe(moment) {
  return [
    tag(KINDS[moment.kind] ?? moment.kind),
    moment.status && tag(moment.status),
    el("span", when(moment.time)),
    moment.who && el("span", who(moment.who)),
    !["owner", "agent"].includes(moment.origin) && el("span", `origin: ${moment.origin}`),
  ];
}

export async function openRecord(seq, afterForgetting) {
  const event = await get(`/events/${seq}`);
  const erase = async () => {
    if (!(await forget([seq]))) return;
    node.close();
    await afterForgetting?.();
  };
  const node = dialog(
    `Record #${seq}`,
    el(".meta", describe(event)),
    el("p.words", event.text),
    event.body?.source && el("p.about", `From ${event.body.source}`),
    event.parents.length > 0 && [
      el("h3", "Derived from"),
      event.parents.map((each) => el("p.clipped", recordLink(each.seq), ` ${each.text}`)),
    ],
    event.body && [
      el(
        "details",
        el("summary", "As it is stored"),
        el("pre", JSON.stringify(event.body, null, 2)),
      ),
      el(".row", event.is_decision && button("Why", () => openWhy(seq)), button("Forget", erase)),
    ],
  );
}

async function openWhy(seq) {
  const { lines } = await get(`/why/${seq}`);
  const linked = (part, at) => (at % 2 ? recordLink(part.slice(1)) : part);
  dialog(
    `Why #${seq}`,
    el(
      ".words.reasons",
      lines
        .join("\n")
        .split(/(#\d+)\b/)
        .map(linked),
    ),
  );
}

/** Says what would go, and asks. Resolves to whether it went. */
export async function forget(seqs) {
  const plan = await post("/forget", { seqs, dry_run: true });
  const moments = await Promise.all(seqs.slice(0, 3).map((seq) => get(`/events/${seq}`)));
  const agreed = await confirmed(
    "Forget for good?",
    "Forget",
    moments.map((each) => el("blockquote.clipped", each.text)),
    el(
      "p",
      `This erases ${counted(plan.erased.length, "event")}, ${plan.derived.length} of them ` +
        "because they were derived from the rest. It cannot be undone.",
    ),
    plan.out_of_reach.length > 0 && el("p.about", `Out of reach: ${plan.out_of_reach.join("; ")}.`),
  );
  if (agreed) {
    await post("/forget", { seqs });
    toast("Forgotten.");
  }
  return agreed;
}
