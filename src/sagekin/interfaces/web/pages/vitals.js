// Plots of how the agent has fared.

import { get } from "../api.js";
import { attempt, counted, el, heading, latest, put } from "../dom.js";
import { band, plot } from "../plot.js";

const DAYS = { "Last hour": 1 / 24, "Last day": 1, "Last week": 7, "Last month": 30 };

export async function vitals(page) {
  const period = el(
    "select",
    { "aria-label": "Period", onchange: () => attempt(load) },
    Object.keys(DAYS).map((name) => el("option", { selected: DAYS[name] === 1 }, name)),
  );
  const grid = el(".grid");
  const load = latest(
    () => get("/trends", { days: DAYS[period.value] }),
    (trends) => put(grid, figures(trends)),
  );
  await load();
  put(
    page,
    heading("Vitals", "What it spent, what caught its attention, and whom it trusts."),
    period,
    grid,
  );
  return load;
}

function figures(trends) {
  const figure = (title, about, drawn, lacking) =>
    el(
      "figure.card",
      el("figcaption", el("h3", title), el("p.about", about)),
      drawn || el("p.empty", lacking),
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
      "Tokens saved",
      `Prompt tokens that the cache spared. ${counted(trends.by_heart, "task")} took no model.`,
      read.length > 0 &&
        plot(trends, [
          { name: "saved", points: saved, kind: "steps" },
          { name: "read", points: read, kind: "steps" },
        ]),
      "Nothing was asked in this period.",
    ),
  ];
}
