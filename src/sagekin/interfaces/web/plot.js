// Small plots over time. Marks are placed in per cent, so that they fit any width.

import { el, svg } from "./dom.js";

const percent = (share) => `${(100 * share).toFixed(2)}%`;
const short = new Intl.NumberFormat(undefined, { notation: "compact" });

/** Each of `series` is `{name, points, kind}`, where kind is `line`, `steps` or `dots`. */
export function plot(period, series, top) {
  top ??= Math.max(1, ...series.flatMap((each) => each.points.map((point) => point.value)));
  const marks = series.map((each, at) => {
    const placed = each.points.map(({ time, value }) => [across(period, time), 1 - value / top]);
    return svg(
      "g",
      { class: `series s${at}` },
      each.kind === "dots" ? dots(placed) : line(placed, each.kind),
    );
  });
  const legend = series.map((each, at) =>
    el(
      `span.key.s${at}`,
      each.kind === "dots"
        ? `${each.name}: ${each.points.length}`
        : `${each.name}: ${short.format(each.points.at(-1)?.value ?? 0)}`,
    ),
  );
  return [
    el(
      ".plot",
      el(
        ".scale",
        [top, top / 2, 0].map((value) => el("span", short.format(value))),
      ),
      svg(
        "svg",
        { role: "img", "aria-label": legend.map((key) => key.textContent).join(", ") },
        ["0%", "50%", "100%"].map((y) =>
          svg("line", { class: "grid", x1: 0, x2: "100%", y1: y, y2: y }),
        ),
        marks,
      ),
    ),
    axis(period),
    el(".meta", legend),
  ];
}

/** `states` are `{time, mode}`, each lasting until the next. */
export function band(period, states) {
  const names = [...new Set(states.map((state) => state.mode))];
  const block = ({ time, mode: name }, at) => {
    const [from, to] = [time, states[at + 1]?.time ?? period.end].map((each) =>
      across(period, each),
    );
    return svg(
      "rect",
      { class: `mode ${name}`, x: percent(from), width: percent(to - from), height: "100%" },
      svg("title", name),
    );
  };
  return [
    svg("svg", { class: "band", role: "img", "aria-label": names.join(", ") }, states.map(block)),
    axis(period),
    el(
      ".meta",
      names.map((name) => el(`span.key.mode.${name}`, name)),
    ),
  ];
}

const across = ({ start, end }, time) => Math.min(1, Math.max(0, (time - start) / (end - start)));

const dots = (placed) =>
  placed.map(([x, y]) => svg("circle", { cx: percent(x), cy: percent(y), r: 3 }));

function line(placed, kind) {
  const move = ([x, y], at) =>
    !at ? `M${x} ${y}` : kind === "steps" ? `H${x}V${y}` : `L${x} ${y}`;
  return (
    placed.length > 0 && [
      svg(
        "svg",
        { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
        svg("path", { d: `${placed.map(move).join("")}H1` }),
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
  return el(
    ".axis",
    el("span", label(start)),
    el("span", label((start + end) / 2)),
    el("span", "now"),
  );
}
