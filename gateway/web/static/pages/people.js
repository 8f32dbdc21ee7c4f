import { download } from "../api.js";
import { h } from "../dom.js";
import { plural } from "../format.js";
import { MOST_ROWS, action, badge, button, card, facts, more, row, rows, when } from "../parts.js";
import { toast } from "../toast.js";

export const people = {
  title: "People",
  summary: "Who has access, and what is kept about each person and group.",
  icon: "M9 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M2 20c0-7 14-7 14 0M16 4c4 1 4 7 0 8M19 15c2 1 3 3 3 5",
  costly: true,
  draw: (page, route) => [
    page.open.length > 0 && h("p.notice.warn", `Anyone who is not banned may talk to the agent on ${page.open.join(", ")}.`),
    card(null, null, rows(page.rows.map((person) => personRow(person, page.out_of_reach)))),
    route.query.from || page.rows.length >= MOST_ROWS ? turnPage(route, page) : more(route, page),
  ],
};

/** Once the list is as long as it gets, the rest come a page at a time. */
function turnPage({ query }, { next }) {
  const link = (to, words) => h("a", { href: `#/people?${new URLSearchParams(to)}` }, words);
  return h("p.more.ends", query.from && link({}, "From the start"), next && link({ ...query, from: next }, "Next page →"));
}

function personRow({ id, name, access, accounts, space, turns, jobs, last_turn_at }, outOfReach) {
  const fields = { who: id };
  const revoke = { title: `Revoke ${name}?`, text: `The agent will ignore ${id} and pause their jobs until you let them back in. What is kept about them stays.`, yes: "Revoke access" };
  const erase = {
    title: `Erase all that is kept about ${access === "owner" ? "you" : name}?`,
    text: `This erases the history, memory, jobs and files of ${id}, and cannot be undone. Access stays as it is. ${outOfReach}`,
    yes: "Erase for good",
  };
  const save = () => download("people/export", fields, `${id.replace(/\W/g, "-")}.zip`).catch((error) => toast(error.message, "bad"));
  return row(
    [name, badge(access)],
    facts(
      accounts?.join(", ") ?? id,
      turns > 0 && h("a", { href: `#/conversations?${new URLSearchParams({ space })}` }, plural(turns, "turn")),
      jobs > 0 && plural(jobs, "job"),
      last_turn_at && ["last turn ", when(last_turn_at)],
    ),
    access === "member" && action("Revoke", "pairing/revoke", { fields, ask: revoke, style: "danger" }),
    access === "banned" && [action("Let back in", "pairing/approve", { fields }), action("Lift the ban", "pairing/reset", { fields })],
    space && [button("Export", `export ${id}`, save), action("Erase", "people/erase", { fields, ask: erase, style: "danger" })],
  );
}
