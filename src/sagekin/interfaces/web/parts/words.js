// Putting times, sizes, acts and advice into words for someone who has no terminal.

import { state } from "../store.js";
import { h } from "../view.js";

// Where each command's work is done on the page.
const PLACES = {
  Settings: /^(model|law|token|init|persona|instructions|retract|backup)\b/,
  Today: /^(pending|approve|deny|inbox|schedule|order|today|resume)\b/,
  Library: /^(import|sources|watch|forget|recall)\b/,
  Timeline: /^(log|acts|show|undo|why)\b/,
  Chat: /^conversations\b/,
  Facts: /^(facts|correct)\b/,
  Skills: /^skill (approve|reject|list)\b/,
  Health: /^(status|doctor)\b/,
};
const COMMANDS = /((?:Run )?`sagekin [^`]+`(?: or `sagekin [^`]+`)?)/;

const placeOf = (commands) =>
  Object.keys(PLACES).find((name) => PLACES[name].test(commands.match(/`sagekin (.*)/)[1]));

function replaced(text, link, rest) {
  return text.split(COMMANDS).flatMap((part, at) => {
    const place = at % 2 && placeOf(part);
    return place ? [part.startsWith("Run") ? "See " : "", link(place)] : rest(part);
  });
}

/** A message of the agent's own, with a link in place of each command that is now needless. */
export const advice = (text) =>
  replaced(
    text,
    (place) => h("a", { href: `#${place.toLowerCase()}` }, place),
    (part) => part.split(/`([^`]+)`/).map((each, at) => (at % 2 ? h("code", each) : each)),
  );

export const plainly = (text) => replaced(text, String, String).join("");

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

const FILTER = /^(kind|except|containing|during|only|\w+_than)$/;

/** As in "Move a.txt → attic/" or "Delete *.tmp in the workspace". */
export function doing({ tool, args }) {
  const short = (given) => (given === "." ? "the workspace" : value(given ?? "").slice(0, 200));
  const where = args.path ?? args.source;
  const isSome = Object.keys(args).some((name) => FILTER.test(name));
  const which = where && (isSome ? "some files" : args.name);
  const subject = where ?? args.command ?? args.url ?? Object.values(args)[0];
  const verb = spaced(tool.replace(/_files?$/, ""));
  const words = [
    verb,
    which && `${short(which)} in`,
    short(subject),
    args.target && `→ ${short(args.target)}`,
  ];
  return words
    .filter(Boolean)
    .join(" ")
    .replace(/^./, (first) => first.toUpperCase());
}
