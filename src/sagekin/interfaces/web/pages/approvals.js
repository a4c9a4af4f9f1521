// Acts that wait for the owner, and the latest that did not have to.

import { get, post } from "../api.js";
import { button, diff, el, empty, heading, latest, put, tag, toast } from "../dom.js";
import { when, whyButton } from "../records.js";

const IN_THE_DIFF = ["text", "old", "new"];
// Characters that hide or reorder text must not disguise what is being approved.
const exposed = (text) =>
  text.replace(/[^\P{C}\n\t]/gu, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);

export async function approvals(page) {
  const [waiting, past] = [el("div"), el("div")];
  const refresh = latest(
    () => Promise.all([get("/pending"), get("/acts")]),
    ([{ pending }, { acts }]) => {
      // A card that is already shown is kept, with its focus and its scroll.
      const shown = new Map([...waiting.children].map((card) => [card.dataset.seq, card]));
      if ([...shown.keys()].join() !== pending.map((act) => act.seq).join() || !pending.length) {
        put(
          waiting,
          pending.length
            ? pending.map((act) => shown.get(`${act.seq}`) ?? waitingCard(act, tell))
            : empty(
                "Nothing is waiting",
                "When the law says to ask you first, the act waits here for an hour.",
                "sagekin law show",
              ),
        );
      }
      const ended = acts.filter((act) => act.status !== "pending").reverse();
      const states = ended.map((act) => act.seq + act.status).join();
      if (past.dataset.states === states) return;
      past.dataset.states = states;
      put(past, ended.length > 0 && [el("h2", "Latest acts"), el("ul.list", ended.map(pastAct))]);
    },
  );
  await refresh();
  put(page, heading("Approvals", "An approval covers exactly what you see, once."), waiting, past);
  return refresh;
}

const tell = (answers) => answers.length && toast(answers.at(-1).answer);

/** Nothing in it is shortened. `resumed` gets the replies of the tasks that went on. */
export function waitingCard(act, resumed) {
  const isDiff = act.preview.startsWith("--- ");
  const args = Object.entries(act.args).filter(([name]) => !(isDiff && IN_THE_DIFF.includes(name)));
  const spelled = (value) => exposed(typeof value === "string" ? value : JSON.stringify(value));
  const approve = async () => {
    const done = await post(`/acts/${act.seq}/approve`);
    toast(`#${act.seq} ${done.status}. ${(done.result ?? done.reason).slice(0, 200)}`);
    resumed((await post("/resume")).answers);
  };
  return el(
    "article.card.waiting",
    { "data-seq": act.seq, "aria-label": `${act.tool} waits for you` },
    el(".spread", el("h3", act.tool), el(".meta", `asked by ${act.asker}`, whyButton(act.seq))),
    el("p.about", `${act.reason} Rule: ${act.rule}.`),
    el(
      "dl",
      args.map(([name, value]) => [el("dt", exposed(name)), el("dd", spelled(value))]),
    ),
    act.outside.map((path) => el("p.trouble", `Outside the workspace: ${exposed(path)}`)),
    act.tainted && el("p.caution", "It chose this after reading text that you did not write."),
    act.preview && diff(exposed(act.preview)),
    el(
      ".row",
      button("Approve", approve, ".primary"),
      button("Deny", () => post(`/acts/${act.seq}/deny`)),
    ),
  );
}

function pastAct(act) {
  const undo = async () => {
    await post(`/acts/${act.seq}/undo`);
    toast(`Undid #${act.seq}.`);
  };
  return el(
    "li",
    el("p.clipped", el("b", act.tool), ` ${JSON.stringify(act.args).slice(0, 300)}`),
    el(
      ".meta",
      tag(act.status),
      el("span", when(act.time)),
      el("span", `rule ${act.rule}`),
      whyButton(act.seq),
      act.undoable && button("Undo", undo, ".link"),
    ),
  );
}
