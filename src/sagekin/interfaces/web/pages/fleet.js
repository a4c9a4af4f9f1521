// The census of the society, if the agent is in one.

import { get } from "../api.js";
import { counted, el, empty, heading, put, tag } from "../dom.js";

export async function fleet(page) {
  const { census } = await get("/fleet");
  if (!census) {
    return put(
      page,
      heading("Fleet", "Agents that work together under shared law."),
      empty(
        "This agent is on its own",
        "It needs no others. To found a society:",
        "sagekin society create NAME",
      ),
    );
  }
  const machines = Map.groupBy(census.members, (member) => member.machine ?? "Never heard from");
  put(
    page,
    heading(
      "Fleet",
      `${census.society} has ${counted(census.members.length, "member")}, at ${census.broker}.`,
    ),
    [...machines].map(([machine, members]) => [el("h2", machine), el("ul.list", members.map(row))]),
  );
}

function row(member) {
  const dropped = Object.entries(member.dropped).map(([why, count]) => `${count} ${why}`);
  return el(
    "li",
    el(
      ".spread",
      el("h3", member.name, member.you && " (this agent)"),
      tag(member.online ? member.mode : "offline"),
    ),
    el(
      ".meta",
      [
        member.role,
        member.model,
        `trust ${member.trust}`,
        member.last_contact && `last heard ${new Date(member.last_contact).toLocaleString()}`,
        member.can.length > 0 && `takes ${member.can.join(", ")}`,
        dropped.length > 0 && `dropped ${dropped.join(", ")}`,
      ]
        .filter(Boolean)
        .join(" · "),
    ),
    member.accused_by.length > 0 &&
      el("p.trouble", `Its history was seen to change, by ${member.accused_by.join(", ")}.`),
  );
}
