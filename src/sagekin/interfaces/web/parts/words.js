// Putting times, sizes, acts and advice into words for someone who has no terminal.

import { state } from "../store.js";
import { h } from "../view.js";

// Where each command's work is done on the page.
const PLACES = {
  Settings: /^(model|law|token|init|persona|instructions|retract|backup)\b/,
  Today: /^(pending|approve|deny|inbox|schedule|order|today|resume)\b/,
  Library: /^(import|sources|watch|forget|recall)\b/,
  Timeline: /^(log|acts|show|undo|why)\b/,
  Facts: /^(facts|correct)\b/,
  Skills: /^skill (approve|reject|list)\b/,
  Health: /^(status|doctor)\b/,
};
const COMMANDS = /((?:Run )?`sagekin [^`]+`(?: or `sagekin [^`]+`)?)/;

/** A message of the agent's own, with a link in place of each command that the page makes needless. */
export const advice = (text) =>
  text.split(COMMANDS).map((part, at) => {
    const command = at % 2 && part.match(/`sagekin ([^`]+)`/)[1];
    const place = command && Object.keys(PLACES).find((name) => PLACES[name].test(command));
    if (!place) return part.split(/`([^`]+)`/).map((each, n) => (n % 2 ? h("code", each) : each));
    return [part.startsWith("Run") && "See ", h("a", { href: `#${place.toLowerCase()}` }, place)];
  });

const formats = new Map();

function spelled(time, style) {
  const timeZone = state.pulse.zone ?? undefined;
  const key = JSON.stringify([style, timeZone]);
  if (!formats.has(key))
    formats.set(key, new Intl.DateTimeFormat(undefined, { ...style, timeZone }));
  return formats.get(key).format(new Date(time));
}

/** In the owner's zone. A bare date, which is stored as midnight somewhere, stays that day. */
export const day = (time) =>
  /^[\d-]{10}(T00:00:00|$)/.test(time)
    ? new Date(`${time.slice(0, 10)}T12:00`).toLocaleDateString(undefined, { dateStyle: "medium" })
    : spelled(time, { dateStyle: "medium" });

export const moment = (time) => spelled(time, { dateStyle: "medium", timeStyle: "short" });
export const when = (time) => (time.includes("T00:00:00") ? day(time) : moment(time));
export const who = (name) => (name === "owner" ? "you" : name);
export const fileName = (path) =>
  path
    .split("/")
    .at(-1)
    .replace(/^upload:/, "");

export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export const size = (bytes) =>
  bytes < 1e9 ? `${Math.round(bytes / 1e6).toLocaleString()} MB` : `${(bytes / 1e9).toFixed(1)} GB`;

export const spaced = (name) => name.replaceAll("_", " ");

/** Characters that hide or reorder text must not disguise what is being approved. */
export const exposed = (text) =>
  text.replace(/[^\P{C}\n\t]/gu, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);

export function value(given) {
  if (typeof given === "boolean") return given ? "yes" : "no";
  if (Array.isArray(given)) return given.map(value).join(", ");
  if (given?.constructor !== Object) return exposed(`${given}`);
  return Object.entries(given)
    .map(([name, each]) => `${exposed(name)}: ${value(each)}`)
    .join("\n");
}

/** As in "Move file a.txt → attic/". */
export function doing({ tool, args }) {
  const subject = args.path ?? args.source ?? args.command ?? args.url ?? Object.values(args)[0];
  const named = [subject, args.target].flatMap((each) => (each ? value(each).slice(0, 200) : []));
  return `${tool[0].toUpperCase()}${spaced(tool.slice(1))} ${named.join(" → ")}`.trim();
}
