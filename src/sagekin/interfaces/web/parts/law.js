// The law as plain sentences.

import { post, use, write } from "../store.js";
import { h } from "../view.js";
import { decision, field, form, toast } from "./controls.js";
import { spaced } from "./words.js";

const PRESETS = {
  cautious: "It reads in its workspace, and asks before it changes anything.",
  standard:
    "It also changes files in its workspace, if that can be undone. It asks before it deletes or " +
    "runs a command.",
  trusting:
    "It also deletes in its workspace, if that can be undone, and runs commands in a sandbox.",
};
const STANCES = { forbid: "It may never", ask: "It must ask to", allow: "It may, unasked," };
const VERBS = {
  read: "read",
  write: "change",
  delete: "delete",
  run: "run the command",
  fetch: "fetch from",
};
const ANY = { run: "run any command", fetch: "fetch from any site" };

function sentence({ stance, what, target, terms }) {
  if (stance === "file") return `It follows the rules of the file ${what}.`;
  const verb = VERBS[what] ?? `use the tool ${spaced(what)}${target ? " on" : ""}`;
  const deed = target ? `${verb} ${target === "/" ? "any file" : target}` : (ANY[what] ?? verb);
  return `${STANCES[stance]} ${deed}${terms ? `, ${terms}` : ""}.`;
}

export function law() {
  const now = use("/law");
  if (!now) return null;
  const choose = (name) =>
    write("PUT", "/law/preset", { name }).then(
      () => toast("The law is changed."),
      (error) => toast(error.message),
    );
  const preset = ([name, about]) =>
    h(
      "label.check",
      h("input", {
        type: "radio",
        name: "preset",
        ".checked": name === now.preset,
        onchange: () => choose(name),
      }),
      h("span", h("b", `${name[0].toUpperCase()}${name.slice(1)}. `), about),
    );
  const rule = ([seq, it]) =>
    h(
      "li.spread",
      { key: seq },
      h("p", sentence(it)),
      decision("Remove", () => write("DELETE", `/law/${seq}`), ".link"),
    );
  const shared = (it) => h("li", `${sentence(it)} That is the law of ${now.society.name}.`);
  return [
    h(
      "fieldset",
      h("legend", "How far it may go without asking"),
      Object.entries(PRESETS).map(preset),
    ),
    h("p.about", "It always asks before it goes outside its workspace, unless a rule allows that."),
    h("ul.list", Object.entries(now.rules).map(rule), Object.values(now.society.rules).map(shared)),
    form(
      "rule",
      (given, node) => post("/law", given).then(() => node.reset()),
      h(
        ".row.fields",
        field("A new rule", "stance", { options: STANCES }),
        field("Do what", "what", { options: VERBS }),
        field("Folder, command or site", "target", { placeholder: "private/" }),
      ),
      h("button", "Add the rule"),
    ),
  ];
}
