// Facts, each with the span of time in which it held.

import { may } from "../connection.js";
import {
  button,
  decision,
  dialog,
  empty,
  field,
  form,
  heading,
  pager,
  search,
  tag,
} from "../parts/controls.js";
import { forget, recordLink, retractButton } from "../parts/records.js";
import { day, who } from "../parts/words.js";
import { post, set, state, use } from "../store.js";
import { h } from "../view.js";

export function facts() {
  const { factSought: about, asOf } = state;
  const found = use("/facts", { about, as_of: asOf, history: !asOf })?.facts;
  const topics = [...Map.groupBy(found ?? [], (fact) => `${who(fact.subject)} · ${fact.relation}`)];
  const rows = pager("factsShown", 50);
  const onchange = (event) => set({ asOf: event.target.value });
  return [
    heading("Facts", "What it believes, when that held, and the words that it rests on."),
    h(
      ".row",
      search("Filter by words", "factSought"),
      h("label", "As of ", h("input", { type: "date", value: asOf, onchange })),
    ),
    topics.slice(0, rows.count).map(topic),
    rows.more(topics.length - 1),
    found?.length === 0 &&
      (about || asOf
        ? empty("No fact matches", "Try fewer words, or another day.")
        : empty("No facts yet", "It draws them from what you tell it, while you are away.")),
  ];
}

function topic([name, values]) {
  const start = Math.min(...values.map((fact) => Date.parse(fact.valid_from)));
  const end =
    Math.max(Date.now(), ...values.map((fact) => Date.parse(fact.valid_to ?? fact.valid_from))) + 1;
  const share = (date) => (100 * ((date ? Date.parse(date) : end) - start)) / (end - start);
  const span = ({ valid_from: from, valid_to: to }) =>
    h(
      "svg.span",
      { "aria-hidden": "true" },
      h("rect", {
        x: `${Math.min(99, share(from)).toFixed(1)}%`,
        width: `${Math.max(1, share(to) - share(from)).toFixed(1)}%`,
        height: "100%",
      }),
    );
  const held = ({ valid_from: from, valid_to: to }) =>
    to ? `${day(from)} to ${day(to)}` : `since ${day(from)}`;
  const row = (fact) =>
    h(
      "li",
      { key: fact.seq, class: fact.valid_to && "past" },
      h(".spread", h("p.words", fact.value), h(".meta", held(fact))),
      values.length > 1 && span(fact),
      h(
        ".meta",
        fact.origin !== "owner" && tag(fact.origin),
        fact.evidence.slice(0, 5).map((seq) => recordLink(seq, "Source")),
        may("owner") && [
          button("Correct", () => correct(fact), ".link"),
          retractButton(fact.seq),
          decision("Forget", () => forget({ seqs: fact.evidence }), ".link"),
        ],
      ),
    );
  return h(
    "article.card",
    { key: name },
    h("h2", name),
    h("ul.values", values.toReversed().map(row)),
  );
}

function correct(fact) {
  dialog(`Correct ${fact.relation}`, (close) => [
    h("blockquote", fact.quote),
    form(
      "correction",
      (given) => post(`/facts/${fact.seq}/correct`, given).then(close),
      field("The right value", "value", {
        value: fact.value,
        required: true,
        mounted: (node) => node.select(),
      }),
      h("button.primary", "Save"),
    ),
  ]);
}
