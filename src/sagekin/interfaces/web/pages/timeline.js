// All that happened, newest first.

import { may } from "../connection.js";
import { undoButton } from "../parts/acts.js";
import { button, decision, empty, heading, search } from "../parts/controls.js";
import { describe, recordLink, whyButton } from "../parts/records.js";
import { post, set, state, use } from "../store.js";
import { h } from "../view.js";

const COUNT = 50;
const GROUPS = {
  Everything: [],
  Conversation: ["message", "reply", "digest"],
  Notes: ["note"],
  Actions: ["act", "guest-act", "rule", "fleet-work"],
  "While you were away": ["notification", "errand", "mode"],
  Learning: ["fact", "instruction", "procedure", "hypothesis", "lesson"],
};

export function timeline() {
  const { timelineSought: query, group = "Everything", paged } = state;
  const view = `${group} ${query}`;
  const before = paged?.view === view ? paged.before : [];
  const turnTo = (pages) => {
    set({ paged: { view, before: pages } });
    document.querySelector("main").scrollTo(0, 0);
  };
  const moments = use("/timeline", {
    query,
    kind: GROUPS[group],
    before: before.at(-1),
    count: COUNT,
  })?.moments;
  const onchange = (event) => set({ group: event.target.value });
  return [
    heading("Timeline", "The signed record of all that has happened. Every decision can say why."),
    h(
      ".row",
      search("Search for words", "timelineSought"),
      h(
        "select",
        { "aria-label": "Show", ".value": group, onchange },
        Object.keys(GROUPS).map((name) => h("option", name)),
      ),
    ),
    h("ul.list", moments?.map(row)),
    moments?.length === 0 &&
      (query || group !== "Everything"
        ? empty("Nothing matches", "This search wants every word. The Library searches by meaning.")
        : empty(
            "Nothing has happened yet",
            "Every message, note, action and lesson will be here.",
          )),
    h(
      ".row",
      before.length > 0 && button("Later", () => turnTo(before.slice(0, -1))),
      moments?.length === COUNT && button("Earlier", () => turnTo([...before, moments.at(-1).seq])),
    ),
  ];
}

function row(moment) {
  const isPast = ["retracted", "superseded", "undone"].includes(moment.status);
  const reinstate = () => post(`/facts/${moment.seq}/reinstate`);
  return h(
    "li",
    { key: moment.seq, class: isPast && "past" },
    h("p.words", moment.text),
    h(
      ".meta",
      describe(moment),
      recordLink(moment.seq, "Open"),
      moment.is_decision && whyButton(moment.seq),
      moment.undoable && undoButton(moment.seq),
      moment.status === "retracted" && may("owner") && decision("Bring back", reinstate, ".link"),
    ),
  );
}
