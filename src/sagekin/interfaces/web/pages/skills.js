// Skills: the road to 1,000 verified interactions, and each edit with its evidence.

import { get, post } from "../api.js";
import { button, counted, diff, el, empty, heading, put, tag } from "../dom.js";

export async function skills(page) {
  const { skills: found } = await get("/skills");
  put(
    page,
    heading("Skills", "A skill's version counts verified interactions. Only you change its text."),
    found.map((skill) => card(skill, () => skills(page))),
    !found.length &&
      empty(
        "No skills yet",
        "A skill is a page of instructions that it learns to do better.",
        "sagekin skill new NAME",
      ),
  );
}

function card(skill, reload) {
  const answer = (verb) => () =>
    post(`/skills/${encodeURIComponent(skill.name)}/${verb}`).then(reload);
  const change = (edit) => [
    diff(edit.diff),
    el("p.about", edit.evidence || "No trial is recorded."),
  ];
  return el(
    "article.card",
    el(".spread", el("h3", skill.name), skill.version && tag(`v${skill.version}`)),
    el("p", skill.description),
    skill.fault && el("p.trouble", skill.fault),
    el("progress", {
      value: skill.verified,
      max: skill.road,
      "aria-label": "Verified interactions",
    }),
    el(
      "p.about",
      `${skill.verified.toLocaleString()} of ${skill.road.toLocaleString()} verified, ` +
        `${skill.refused} refused`,
    ),
    skill.offer
      ? [
          el("h3", "An edit passed its trial"),
          change(skill.offer),
          el(
            ".row",
            button("Approve", answer("approve"), ".primary"),
            button("Reject", answer("reject")),
          ),
        ]
      : skill.awaits &&
          el("p.caution", "It awaits ", el("code", `sagekin skill ${skill.awaits} ${skill.name}`)),
    el("details", el("summary", "Its text"), el("pre", skill.text)),
    skill.edits.length > 0 &&
      el(
        "details",
        { open: true },
        el("summary", counted(skill.edits.length, "edit")),
        skill.edits.toReversed().map((edit) => [el("h4", `At v${edit.version}`), change(edit)]),
      ),
  );
}
