// Facts, each with the span of time in which it held.

import { get, post } from "../api.js";
import {
  attempt,
  button,
  dialog,
  el,
  empty,
  form,
  heading,
  latest,
  put,
  svg,
  tag,
} from "../dom.js";
import { forget, recordLink, who } from "../records.js";

const SHOWN = 100;

export async function facts(page) {
  const search = () => attempt(load);
  const about = el("input", {
    type: "search",
    "aria-label": "Filter",
    placeholder: "Filter by words",
    oninput: search,
  });
  const day = el("input", { type: "date", onchange: search });
  const [list, orders] = [el("div"), el("div")];

  const load = latest(
    () =>
      Promise.all([
        get("/facts", { about: about.value, as_of: day.value, history: !day.value }),
        get("/instructions"),
      ]),
    ([{ facts }, { instructions }]) => {
      const topics = [...Map.groupBy(facts, (fact) => `${who(fact.subject)} · ${fact.relation}`)];
      put(
        list,
        topics.slice(0, SHOWN).map(([name, values]) => topic(name, values, load)),
        topics.length > SHOWN &&
          el("p.about", `${topics.length - SHOWN} more. The filter finds them.`),
        !topics.length &&
          (about.value || day.value
            ? empty("No fact matches", "Try fewer words, or another day.")
            : empty(
                "No facts yet",
                "It draws them from what you tell it, while you are away. To start now:",
                "sagekin dream",
              )),
      );
      put(
        orders,
        Object.keys(instructions).length > 0 && [
          el("h2", "Standing instructions"),
          el(
            "ul.list",
            Object.entries(instructions).map(([seq, text]) =>
              el("li.spread", el("p.words", text), retract(seq, load)),
            ),
          ),
        ],
      );
    },
  );
  await load();
  put(
    page,
    heading("Facts", "What it believes, when that held, and the words that it rests on."),
    form(load, about, el("label", "As of ", day)),
    list,
    orders,
  );
}

const retract = (seq, reload) =>
  button("Retract", () => post(`/facts/${seq}/retract`).then(reload), ".link");

function topic(name, values, reload) {
  const start = Math.min(...values.map((fact) => Date.parse(fact.valid_from)));
  const end =
    Math.max(Date.now(), ...values.map((fact) => Date.parse(fact.valid_to ?? fact.valid_from))) + 1;
  const share = (day) => (100 * ((day ? Date.parse(day) : end) - start)) / (end - start);
  const span = (fact) =>
    svg(
      "svg",
      { class: "span", "aria-hidden": "true" },
      svg("rect", {
        x: `${Math.min(99, share(fact.valid_from))}%`,
        width: `${Math.max(1, share(fact.valid_to) - share(fact.valid_from))}%`,
        height: "100%",
      }),
    );
  const row = (fact) =>
    el(
      fact.valid_to ? "li.past" : "li",
      el(
        ".spread",
        el("p.words", fact.value),
        el(
          ".meta",
          fact.valid_to ? `${fact.valid_from} to ${fact.valid_to}` : `since ${fact.valid_from}`,
        ),
      ),
      values.length > 1 && span(fact),
      el(
        ".meta",
        fact.origin !== "owner" && tag(fact.origin),
        fact.evidence.slice(0, 5).map((seq) => recordLink(seq, undefined, reload)),
        button("Correct", () => correct(fact, reload), ".link"),
        retract(fact.seq, reload),
        button("Forget", async () => (await forget(fact.evidence)) && reload(), ".link"),
      ),
    );
  return el("article.card", el("h3", name), el("ul.values", values.toReversed().map(row)));
}

function correct(fact, reload) {
  const value = el("input", { "aria-label": "The right value", value: fact.value, required: true });
  const save = async () => {
    await post(`/facts/${fact.seq}/correct`, { value: value.value });
    node.close();
    await reload();
  };
  const node = dialog(
    `Correct ${fact.relation}`,
    el("blockquote", fact.quote),
    form(save, value, el("button.primary", "Save")),
  );
  value.select();
}
