// What experience has taught: procedures and hypotheses.

import { get, post, remove } from "../api.js";
import { button, confirmed, counted, el, empty, heading, put, tag, toast } from "../dom.js";
import { recordLink } from "../records.js";

const SHOWN = 100;

export async function learned(page) {
  const [{ procedures }, { hypotheses }] = await Promise.all([
    get("/procedures"),
    get("/hypotheses"),
  ]);
  const reload = () => learned(page);
  put(
    page,
    heading("Learned", "The model never changes. This does."),
    el("h2", "Procedures"),
    procedures.toReversed().map((known) => procedure(known, reload)),
    !procedures.length &&
      empty(
        "No procedures yet",
        "After a chore goes well two or three times, it is done at once and with no model.",
        "sagekin procedure teach",
      ),
    el("h2", "Hypotheses"),
    hypotheses
      .slice(-SHOWN)
      .toReversed()
      .map((weighed) => hypothesis(weighed, reload)),
    !hypotheses.length &&
      empty(
        "No hypotheses yet",
        "Ask why a command fails. It will guess at causes, and test each.",
        "Why does `sh build.sh` fail?",
      ),
  );
}

function procedure(known, reload) {
  const { wording, steps } = known.procedure;
  const drop = async () => {
    if (
      !(await confirmed(
        `Remove “${wording}”?`,
        "Remove",
        el("p", "It is not learned again unless you teach it."),
      ))
    )
      return;
    await remove(`/procedures/${known.seq}`);
    await reload();
  };
  return el(
    "article.card",
    el(
      ".spread",
      el("h3", wording),
      tag(known.retired ? "retired" : known.taught ? "taught" : "induced"),
    ),
    el(
      "ol",
      steps.map((step) => el("li", el("code", `${step.tool} ${JSON.stringify(step.args)}`))),
    ),
    known.retired && el("p.caution", `Retired: ${known.retired}`),
    el(
      ".meta",
      el("span", `${known.successes} of ${counted(known.runs, "run")} went well`),
      recordLink(known.seq),
      button("Remove", drop, ".link"),
    ),
  );
}

function hypothesis({ seq, hypothesis: idea, status, bearing_out, against }, reload) {
  const test = async () => {
    const act = await post(`/hypotheses/${seq}/test`);
    toast(
      act.status === "pending"
        ? "The experiment waits for your approval."
        : `The experiment is ${act.status}.`,
    );
    await reload();
  };
  const evidence = (label, acts) =>
    el(
      "span",
      `${acts.length} ${label} `,
      acts.slice(-3).map((act) => [recordLink(act), " "]),
    );
  return el(
    "article.card",
    el(".spread", el("h3", idea.claim), tag(status)),
    idea.question && el("p.about", idea.question),
    el(
      "p",
      "If so, ",
      el("code", Object.values(idea.args).join(" ")),
      " prints ",
      el("code", idea.prediction),
    ),
    el(
      ".meta",
      evidence("for", bearing_out),
      evidence("against", against),
      button("Test again", test, ".link"),
    ),
  );
}
