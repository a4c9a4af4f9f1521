// Skills: the road to 1,000 verified interactions, and each edit with its evidence.

import { may } from "../connection.js";
import { diff } from "../parts/acts.js";
import { decision, empty, heading, tag, trouble } from "../parts/controls.js";
import { counted } from "../parts/words.js";
import { post, use } from "../store.js";
import { h } from "../view.js";

const FILES_MS = 900; // A skill is a folder of files, which the owner may edit.

export function skills() {
  const found = use("/skills", {}, FILES_MS)?.skills;
  return [
    heading("Skills", "A skill's version counts verified interactions. Only you change its text."),
    found?.map((skill) =>
      h(
        "article.card",
        { key: skill.name },
        h(".spread", h("h2", skill.name), skill.version && tag(`v${skill.version}`)),
        skill.fault ? trouble(skill.fault) : progress(skill),
      ),
    ),
    found?.length === 0 &&
      empty("No skills yet", "A skill is a page of instructions that it learns to follow better."),
  ];
}

const change = (edit) => [diff(edit.diff), h("p.about", edit.evidence || "No trial is recorded.")];

function progress({ name, description, text, verified, road, refused, offer, awaits, edits }) {
  const answer = (verb) => () =>
    post(`/skills/${encodeURIComponent(name)}/${verb}`, { diff: offer.diff });
  return [
    h("p", description),
    h("progress", { value: verified, max: road, "aria-label": "Verified interactions" }),
    h(
      "p.about",
      `${verified.toLocaleString()} of ${road.toLocaleString()} verified, ${refused} refused`,
    ),
    offer && [
      h("h3", "An edit passed its trial"),
      change(offer),
      may("owner") &&
        h(
          ".row",
          decision("Approve", answer("approve"), ".primary"),
          decision("Reject", answer("reject")),
        ),
    ],
    !offer && awaits && h("p.caution", "A trial of it is still open."),
    h("details", h("summary", "Its text"), h("pre", text)),
    edits.length > 0 &&
      h(
        "details",
        { open: true },
        h("summary", counted(edits.length, "edit")),
        edits.toReversed().map((edit) => [h("h3", `At v${edit.version}`), change(edit)]),
      ),
  ];
}
