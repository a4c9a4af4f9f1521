// Small plots over time. Marks are placed in per cent, so that they fit any width.

import { h } from "../view.js";

const percent = (share) => `${(100 * share).toFixed(2)}%`;
const short = new Intl.NumberFormat(undefined, { notation: "compact" });

/** Each of `series` is `{name, points, kind}`, where kind is `line`, `steps` or `dots`. */
export function plot(period, series, top) {
  top ??= Math.max(1, ...series.flatMap((each) => each.points.map((point) => point.value)));
  const marks = series.map((each, at) => {
    const placed = each.points.map(({ time, value }) => [across(period, time), 1 - value / top]);
    return h(
      "g",
      { class: `series s${at}` },
      each.kind === "dots" ? dots(placed) : line(placed, each.kind),
    );
  });
  const keys = series.map(({ name, kind, points }) =>
    kind === "dots"
      ? `${name}: ${points.length}`
      : `${name}: ${short.format(points.at(-1)?.value ?? 0)}`,
  );
  const legend = keys.map((key, at) => h(`span.key.s${at}`, key));
  return [
    h(
      ".plot",
      h(
        ".scale",
        [top, top / 2, 0].map((value) => h("span", short.format(value))),
      ),
      h(
        "svg",
        { role: "img", "aria-label": keys.join(", ") },
        ["0%", "50%", "100%"].map((y) =>
          h("line", { class: "grid", x1: 0, x2: "100%", y1: y, y2: y }),
        ),
        marks,
      ),
    ),
    axis(period),
    h(".meta", legend),
  ];
}

/** `states` are `{time, mode}`, each lasting until the next. */
export function band(period, states) {
  const names = [...new Set(states.map((state) => state.mode))];
  const block = ({ time, mode: name }, at) => {
    const [from, to] = [time, states[at + 1]?.time ?? period.end].map((each) =>
      across(period, each),
    );
    return h(
      "rect",
      { class: `mode ${name}`, x: percent(from), width: percent(to - from), height: "100%" },
      h("title", name),
    );
  };
  return [
    h("svg", { class: "band", role: "img", "aria-label": names.join(", ") }, states.map(block)),
    axis(period),
    h(
      ".meta",
      names.map((name) => h(`span.key.mode.${name}`, name)),
    ),
  ];
}

const across = ({ start, end }, time) => Math.min(1, Math.max(0, (time - start) / (end - start)));

const dots = (placed) =>
  placed.map(([x, y]) => h("circle", { cx: percent(x), cy: percent(y), r: 3 }));

function line(placed, kind) {
  const move = ([x, y], at) =>
    !at ? `M${x} ${y}` : kind === "steps" ? `H${x}V${y}` : `L${x} ${y}`;
  return (
    placed.length > 0 && [
      h(
        "svg",
        { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
        h("path", { d: `${placed.map(move).join("")}H1` }),
      ),
      dots([[1, placed.at(-1)[1]]]),
    ]
  );
}

function axis({ start, end }) {
  const style =
    end - start > 2 * 86400
      ? { month: "short", day: "numeric" }
      : { hour: "2-digit", minute: "2-digit" };
  const label = (time) => new Date(1000 * time).toLocaleString(undefined, style);
  return h(".axis", h("span", label(start)), h("span", label((start + end) / 2)), h("span", "now"));
}
