import { h, prose } from "../dom.js";
import { action, card, empty, facts, more, row, rows, when } from "../parts.js";

export const requests = {
  title: "Requests",
  summary: "What the agent may do only with your yes, and people who ask to talk to it.",
  icon: "M12 3l8 3v6c0 4-3 7-8 9-5-2-8-5-8-9V6zM9 12l2 2 4-4",
  waiting: ({ requests }) => requests.approvals + requests.pairing,
  draw: (page, route) => [
    !page.rows.length && !page.pairing.length && card(null, null, empty("Nothing is waiting for you", "Approvals and pairing requests appear here, and in your chat.")),
    page.rows.length > 0 && card("Approvals", null, rows(page.rows.map(approval))),
    more(route, page),
    page.pairing.length > 0 && card("Pairing", null, rows(page.pairing.map(stranger))),
    page.permits.length > 0 && card("Always allowed", null, rows(page.permits.map(permit))),
  ],
};

function approval({ id, tree, sender, from, subject, expires_at }) {
  return row(
    `Request ${id}`,
    [facts([from, "local:me"].includes(sender) ? `from ${from}` : `for ${sender} in ${from}`, ["expires ", when(expires_at)]), prose(tree)],
    action("Approve", `approvals/${id}/approve`, { done: `Approved request ${id}.`, style: "primary" }),
    subject && action("Always", `approvals/${id}/always`, { done: `Approved request ${id}, from now on too.` }),
    action("Deny", `approvals/${id}/deny`, { done: `Denied request ${id}.`, style: "danger" }),
  );
}

function stranger({ id, name, code, expires_at }) {
  return row(
    name || id,
    facts(id, ["code ", h("code", code)], ["expires ", when(expires_at)]),
    action("Let in", "pairing/approve", { code, style: "primary" }),
    action("Deny", "pairing/deny", { code, style: "danger" }),
  );
}

function permit({ id, subject, space, created_at }) {
  return row(
    h("code", subject),
    facts(space, when(created_at)),
    action("Revoke", `permits/${id}/revoke`, { done: "It will ask again.", style: "danger" }),
  );
}
