// All that happened, newest first.

import { get } from "../api.js";
import { attempt, button, el, empty, form, heading, latest, put } from "../dom.js";
import { describe, recordLink, whyButton } from "../records.js";

const COUNT = 50;
const GROUPS = {
  Everything: [],
  Conversation: ["message", "reply", "digest"],
  Notes: ["note"],
  Acts: ["act", "guest-act", "rule", "fleet-work"],
  "While you were away": ["notification", "errand", "mode"],
  Learning: ["fact", "instruction", "procedure", "hypothesis", "lesson"],
};

export async function timeline(page) {
  const search = () => attempt(load);
  const query = el("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Search for words",
    oninput: search,
  });
  const group = el(
    "select",
    { "aria-label": "Show", onchange: search },
    Object.keys(GROUPS).map((name) => el("option", name)),
  );
  const [list, end] = [el("ul.list"), el("div")];

  const row = (moment) =>
    el(
      "li",
      el("p.words", moment.text),
      el(
        ".meta",
        describe(moment),
        recordLink(moment.seq, undefined, load),
        moment.is_decision && whyButton(moment.seq),
      ),
    );
  const nothing = () =>
    query.value || group.selectedIndex
      ? empty(
          "Nothing matches",
          "This search wants every word. To search by meaning, ask in the chat.",
        )
      : empty(
          "Nothing has happened yet",
          "Every message, note, act and lesson will be here.",
          "sagekin import ~/notes",
        );

  const load = latest(
    (before) =>
      get("/timeline", { query: query.value, kind: GROUPS[group.value], before, count: COUNT }),
    ({ moments }, before) => {
      if (!before) put(list);
      list.append(...moments.map(row));
      put(
        end,
        !list.children.length && nothing(),
        moments.length === COUNT && button("Earlier", () => load(moments.at(-1).seq)),
      );
    },
  );
  await load();
  put(
    page,
    heading("Timeline", "The signed record. Every decision can say why."),
    form(load, query, group),
    list,
    end,
  );
}
