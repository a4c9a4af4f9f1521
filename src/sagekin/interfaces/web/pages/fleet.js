// The census of the society, if the agent is in one.

import { heading, section, tag } from "../parts/controls.js";
import { counted, moment } from "../parts/words.js";
import { state, use } from "../store.js";
import { h } from "../view.js";

const CENSUS_MS = 900;

export const census = () => (state.pulse.in_fleet ? use("/fleet", {}, CENSUS_MS)?.census : null);

export function fleet() {
  const found = census();
  if (!found) return heading("Fleet");
  const machines = Map.groupBy(found.members, (member) => member.machine ?? "Never heard from");
  return [
    heading(
      "Fleet",
      `${found.society} has ${counted(found.members.length, "member")}, at ${found.broker}.`,
    ),
    [...machines].map(([machine, members]) => section(machine, h("ul.list", members.map(row)))),
  ];
}

function row(member) {
  const dropped = Object.entries(member.dropped).map(([why, count]) => `${count} ${why}`);
  const details = [
    member.role,
    member.model,
    `trust ${member.trust}`,
    member.last_contact && `last heard ${moment(member.last_contact)}`,
    member.can.length > 0 && `takes ${member.can.join(", ")}`,
    dropped.length > 0 && `dropped ${dropped.join(", ")}`,
  ];
  return h(
    "li",
    h(
      ".spread",
      h("h3", member.name, member.you && " (this agent)"),
      tag(member.online ? member.mode : "offline"),
    ),
    h(".meta", details.filter(Boolean).join(" · ")),
    member.accused_by.length > 0 &&
      h("p.trouble", `Its history was seen to change, by ${member.accused_by.join(", ")}.`),
  );
}
