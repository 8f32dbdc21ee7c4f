import { ask, get } from "../api.js";
import { h, prose } from "../dom.js";
import { moment, plural } from "../format.js";
import { badge, card, empty, facts, more, row, rows, when } from "../parts.js";

export const conversations = {
  title: "Conversations",
  summary: "Every session, with nothing summarised away.",
  icon: "M3 4h13v9H8l-3 3v-3H3zM19 9h2v9h-2v3l-3-3h-6v-2",
  costly: true,
  load: ({ query }) =>
    query.session ? get("session", query) : Promise.all([get("conversations", query), query.words && ask("conversations/search", query)]),
  draw: (data, route) => (route.query.session ? session(data, route) : list(...data, route)),
};

const link = (query, ...content) => h("a", { href: `#/conversations?${new URLSearchParams(query)}` }, content);

function list(page, found, route) {
  const items = found ? found.rows.map(match) : page.rows.map(sessionRow);
  return [
    searchForm(page.spaces, route.query),
    card(null, null, items.length ? rows(items) : found ? empty("Nothing found", "Try other words.") : empty("No conversations yet", "They appear once the agent has answered someone.")),
    more(route, found || page),
  ];
}

function searchForm(spaces, { words, space }) {
  const option = ([value, name]) => new Option(name, value, value === space);
  const form = h(
    "form.search",
    { role: "search" },
    h("input", { name: "words", type: "search", value: words, placeholder: "Words to look for", "aria-label": "Words to look for" }),
    h("select", { name: "space", "aria-label": "Whose" }, [["", "Everyone"], ...Object.entries(spaces)].map(option)),
    h("button", "Search"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    form.words.defaultValue = form.words.value; // So the redraw keeps this box, and its focus.
    location.hash = `#/conversations?${new URLSearchParams(new FormData(form))}`;
  };
  return form;
}

function sessionRow({ id, title, whose, address, turns, status, updated_at }) {
  return row(link({ session: id }, title || id), facts(whose, address, plural(turns, "turn"), when(updated_at)), badge(status));
}

function match({ session, turn, file, whose, at, lines }) {
  const place = file ? `${whose}, in ${file}` : link({ session, from: turn }, `${whose}, ${moment(at)}`);
  return row(place, lines.map((line) => h("p", line)));
}

function session(page, route) {
  const message = ({ who, text, tree }) =>
    who === "user" || who === "assistant"
      ? h(who === "user" ? "div.bubble.mine" : "div.bubble", prose(tree ?? [text]))
      : h("details", h("summary", who), h("pre", text));
  const turn = ({ at, said }) => [h("time.muted", moment(at)), said.map(message)];
  const { session } = route.query;
  return [
    h("p", link({}, "← All conversations")),
    card(page.whose, h("span.muted", session), h("div.transcript", page.rows.map(turn))),
    h("p.more.ends", route.query.from && link({ session }, "From the start"), page.next && link({ session, from: page.next }, "Later turns →")),
  ];
}
