// What it is doing, what is wrong, and what it has spent.

import { activities, isOver, may } from "../connection.js";
import { button, field, heading, section } from "../parts/controls.js";
import { loadModel, progressOf } from "../parts/model.js";
import { band, plot } from "../parts/plot.js";
import { advice, counted } from "../parts/words.js";
import { set, state, use } from "../store.js";
import { h } from "../view.js";
import { census } from "./fleet.js";

const CHECK_MS = 900;
const PERIODS = {
  hour: "The last hour",
  day: "The last day",
  week: "The last week",
  month: "The last month",
};
const DAYS = { hour: 1 / 24, day: 1, week: 7, month: 30 };
const PLACES = {
  model: "Settings",
  source: "Library",
  skill: "Skills",
  act: "Timeline",
  member: "Fleet",
};
const MODES = {
  wake: "It is awake.",
  focus: "It is seeing to something that stood out.",
  rest: "It is resting.",
  dream: "It is going over what it has heard, for facts.",
  crisis: "It does only what you ask.",
};

export const faultsNow = () => (may("read") && use("/health", {}, CHECK_MS)?.faults) || [];

export function faultCard({ part, problem, remedy }) {
  const place = PLACES[part];
  return h(
    "article.card.fault",
    h("p.trouble", advice(problem)),
    h("p", remedy),
    h(
      ".row",
      part === "model" && may("owner") && button("Try the model", loadModel),
      place && h("a", { href: `#${place.toLowerCase()}` }, `Open ${place}`),
    ),
  );
}

export function health() {
  const period = state.period ?? "day";
  const [status, trends] = [use("/status"), use("/trends", { days: DAYS[period] })];
  const away = (census()?.members ?? []).filter((member) => !member.online);
  const faults = faultsNow().concat(
    away.map(({ name }) => ({
      part: "member",
      problem: `${name}, of the fleet, is not answering.`,
      remedy: "Start it again on its machine.",
    })),
  );
  const onchange = (event) => set({ period: event.target.value });
  return [
    heading("Health"),
    h(
      ".part",
      { role: "status" },
      faults.map(faultCard),
      status && !faults.length && h("p.card.well", "Nothing is known to be wrong."),
    ),
    status && section("Now", now(status)),
    section(
      "What it has spent",
      field("Period", "period", { options: PERIODS, value: period, onchange }),
      trends && h(".grid", figures(trends)),
    ),
  ];
}

function now({ mode, reason, errands, backlog, records }) {
  const work = (kind, what) =>
    activities(kind)
      .filter((each) => !isOver(each))
      .map((each) => h("li", what(each)));
  return h(
    "ul.list",
    h("li", MODES[mode], reason && ` That is because ${reason}.`),
    work("reply", (it) => [
      h("a", { href: `#chat/${it.conversation}` }, "A reply"),
      ": ",
      progressOf(it),
    ]),
    work("model", progressOf),
    work("import", (it) => `It is importing, and has read ${counted(it.done, "record")}.`),
    errands > 0 && h("li", `It has ${counted(errands, "job")} of its own to do.`),
    h(
      "li",
      `It knows ${counted(records, "record")}`,
      backlog > 50 && `, and is studying ${backlog}`,
      ".",
    ),
  );
}

function figures(trends) {
  const figure = (title, about, drawn, lacking) =>
    h(
      "figure.card",
      h("figcaption", h("h3", title), h("p.about", about)),
      drawn || h("p.empty", lacking),
    );
  const { woke, passed, tokens_read: read, tokens_saved: saved } = trends;
  const trusted = Object.entries(trends.trust).map(([name, points]) => ({
    name,
    points,
    kind: "steps",
  }));
  return [
    figure("Mode", "It decides what runs, and what the law allows.", band(trends, trends.modes)),
    figure(
      "Energy",
      "Spent by the model, and regained with time.",
      plot(trends, [{ name: "energy", points: trends.energy, kind: "line" }], 100),
    ),
    figure(
      "Salience",
      "Only what stands out wakes the model.",
      woke.length + passed.length > 0 &&
        plot(
          trends,
          [
            { name: "attended", points: woke, kind: "dots" },
            { name: "let pass", points: passed, kind: "dots" },
          ],
          1,
        ),
      "Nothing was scored in this period.",
    ),
    figure(
      "Trust",
      "The chance of a good outcome, going by the last twenty.",
      trusted.length > 0 && plot(trends, trusted, 1),
      "No tool, model or sensor had an outcome in this period.",
    ),
    figure(
      "Tokens",
      `What the model read in all its calls, and what its cache spared it. ${counted(trends.by_heart, "task")} took no model.`,
      read.length > 0 &&
        plot(trends, [
          { name: "saved", points: saved, kind: "steps" },
          { name: "read", points: read, kind: "steps" },
        ]),
      "Nothing was asked in this period.",
    ),
  ];
}
