// What experience has taught: the owner's ways, procedures and hypotheses.

import { may } from "../connection.js";
import {
  button,
  confirmed,
  decision,
  empty,
  heading,
  section,
  tag,
  toast,
} from "../parts/controls.js";
import { recordLink } from "../parts/records.js";
import { counted, doing } from "../parts/words.js";
import { post, use, write } from "../store.js";
import { h } from "../view.js";

const SHOWN = 100;
const [EVER, WEEK] = [36500, 7 * 24 * 3600 * 1000];

export function learned() {
  const [procedures, hypotheses] = [use("/procedures")?.procedures, use("/hypotheses")?.hypotheses];
  const lessons = use("/learned", { days: EVER })?.learned.filter((it) => it.kind !== "procedure");
  const isNew = ({ time }) => Date.now() - Date.parse(time) < WEEK;
  const [recent, earlier] = [lessons?.filter(isNew), lessons?.filter((it) => !isNew(it))];
  return [
    heading("Learned", "The model never changes. This does."),
    section(
      "From you, this week",
      recent?.map(lesson),
      recent?.length === 0 &&
        empty("Nothing new", "When it gets you wrong, say what you meant. It remembers."),
    ),
    earlier?.length > 0 && section("From you, earlier", earlier.map(lesson)),
    section(
      "Chores that it knows by heart",
      procedures?.toReversed().map(procedure),
      procedures?.length === 0 &&
        empty(
          "None yet",
          "After a chore goes well two or three times, it is done at once, with no model.",
        ),
    ),
    section(
      "Its guesses at why things fail",
      hypotheses?.slice(-SHOWN).toReversed().map(hypothesis),
      hypotheses?.length === 0 &&
        empty("None yet", "Ask it why a command fails. It guesses at causes, and tests each."),
    ),
  ];
}

function lesson({ seq, text }) {
  return h(
    "article.card",
    { key: seq },
    h("p", text),
    h(
      ".meta",
      recordLink(seq, "Open"),
      may("owner") && decision("Remove", () => write("DELETE", `/learned/${seq}`), ".link"),
    ),
  );
}

function procedure({ seq, procedure: { wording, steps }, retired, taught, successes, runs }) {
  const drop = async () => {
    const warning = () => h("p", "It is not learned again unless you teach it.");
    if (await confirmed(`Remove “${wording}”?`, "Remove", warning))
      await write("DELETE", `/procedures/${seq}`);
  };
  return h(
    "article.card",
    { key: seq },
    h(
      ".spread",
      h("h3", `When you say “${wording}”`),
      tag(retired ? "retired" : taught ? "taught" : "learned"),
    ),
    h(
      "ol",
      steps.map((step) => h("li", doing(step))),
    ),
    retired && h("p.caution", `Retired: ${retired}`),
    h(
      ".meta",
      h("span", `${successes} of ${counted(runs, "run")} went well`),
      recordLink(seq, "Open"),
      may("owner") && decision("Remove", drop, ".link"),
    ),
  );
}

function hypothesis({ seq, hypothesis: idea, status, bearing_out: bearingOut, against }) {
  const test = async () => {
    const act = await post(`/hypotheses/${seq}/test`);
    toast(
      act.status === "pending"
        ? "The test waits for you under Today."
        : `The test is ${act.status}.`,
    );
  };
  const evidence = (label, acts) =>
    h(
      "span",
      `${acts.length} ${label} `,
      acts.slice(-3).map((act) => [recordLink(act), " "]),
    );
  return h(
    "article.card",
    { key: seq },
    h(".spread", h("h3", idea.claim), tag(status)),
    idea.question && h("p.about", idea.question),
    h(
      "p",
      "If so, ",
      h("code", Object.values(idea.args).join(" ")),
      " prints ",
      h("code", idea.prediction),
    ),
    h(
      ".meta",
      evidence("for", bearingOut),
      evidence("against", against),
      may("owner") && button("Test again", test, ".link"),
    ),
  );
}
