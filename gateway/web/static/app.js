// Signing in, routing, and keeping the open page fresh.

import "./actions.js";
import { Refusal, get, isToken, token } from "./api.js";
import { h, show, svg } from "./dom.js";
import { compact, setClock } from "./format.js";
import { chat } from "./pages/chat.js";
import { commitments } from "./pages/commitments.js";
import { conversations } from "./pages/conversations.js";
import { deliveries } from "./pages/deliveries.js";
import { flows } from "./pages/flows.js";
import { jobs } from "./pages/jobs.js";
import { overview } from "./pages/overview.js";
import { people } from "./pages/people.js";
import { requests } from "./pages/requests.js";
import { tasks } from "./pages/tasks.js";
import { timeline } from "./pages/timeline.js";
import { usage } from "./pages/usage.js";
import { watches } from "./pages/watches.js";
import { workspace } from "./pages/workspace.js";
import { empty } from "./parts.js";
import { steadily } from "./steady.js";
import { toast } from "./toast.js";

// A page has a title, a summary and an icon. It either loads data and draws it, over and over, or
// has `open`, which takes over the page until its signal aborts. A `costly` one loads less often.
const PAGES = { overview, chat, requests, timeline, jobs, watches, tasks, flows, commitments, deliveries, people, conversations, workspace, usage };
const [REFRESH_MS, COSTLY_REFRESH_MS] = [1500, 15_000];
const WRONG_TOKEN = "That is not this gateway's token.";

const $ = (selector) => document.querySelector(selector);
let route, visit, timer;
let [round, loadAfter, unread] = [0, 0, 0];

function readRoute() {
  const [path, query] = location.hash.slice(2).split("?");
  const [name, id] = path.split("/");
  return {
    name: Object.hasOwn(PAGES, name) ? name : "overview",
    id: /^\d+$/.test(id) && id,
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

function navigate() {
  if (location.hash.startsWith("#token=")) {
    const link = location.hash;
    history.replaceState(null, "", "#/overview");
    return signIn(link);
  }
  if (!token.get()) return askForToken("");
  const before = route;
  route = readRoute();
  $("#sign-in").hidden = true;
  $("#shell").hidden = false;
  const page = PAGES[route.name];
  if (before?.name !== route.name || before.id !== route.id || page.open) enter(page);
  else if (before.query.from !== route.query.from) scrollTo(0, 0);
  reload();
}

function enter(page) {
  visit?.abort();
  visit = new AbortController();
  const subtitle = h("p.muted", route.id ? h("a", { href: `#/${route.name}` }, `← All ${route.name}`) : page.summary);
  $("main > header").replaceChildren(h("div", h("h1", { tabindex: -1 }, page.title), subtitle));
  if (page.tool && !route.id) $("main > header").append(page.tool());
  $("#page").replaceChildren();
  $("#shell h1").focus();
  scrollTo(0, 0);
  page.open?.($("#page"), visit.signal, route);
}

function reload() {
  loadAfter = 0;
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  if (document.hidden || !route) return;
  const mine = ++round;
  const page = PAGES[route.name];
  const draw = Date.now() >= loadAfter && ((route.id && page.detail) || page.draw);
  const load = () => (route.id && page.detail ? get(`${route.name}/${route.id}`) : get(route.name, route.query));
  const [status, data] = await Promise.allSettled([get("status"), draw && (page.load ?? load)(route)]);
  if (mine !== round) return;
  timer = setTimeout(refresh, REFRESH_MS);
  if (data.value && page.costly) loadAfter = Date.now() + COSTLY_REFRESH_MS;
  steadily(() => {
    $("#offline").hidden = !status.reason;
    if (status.reason) return show($("#offline"), `${status.reason.message} Trying again…`);
    drawFrame(status.value);
    if (data.value) show($("#page"), draw(data.value, route, status.value));
    else if (data.reason) {
      show($("#page"), empty(data.reason instanceof Refusal ? "Nothing to show" : "This page failed to load", data.reason.message));
    }
  });
}

function drawFrame(status) {
  setClock(status.now);
  show($("nav"), Object.entries(PAGES).map(([name, page]) => link(name, page, status)));
  const before = unread;
  unread = route.name === "chat" ? 0 : status.unread;
  if (unread > before) toast("There is a new message for you.", "", h("a", { href: "#/chat" }, "Read it"));
  document.title = `${unread ? `(${unread}) ` : ""}${PAGES[route.name].title} · Gateway`;
}

function link(name, page, status) {
  const waiting = page.waiting?.(status);
  return h(
    "a",
    { href: `#/${name}`, "aria-current": name === route.name && "page" },
    svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: page.icon })),
    page.title,
    waiting > 0 && h("span.count", compact(waiting)),
  );
}

/** With a token, or a link that holds one. It replaces the stored one only if it works. */
async function signIn(text) {
  const [, inLink] = text.match(/#(token=\S*)/) ?? [];
  const given = inLink ? new URLSearchParams(inLink).get("token") : text.trim();
  const problem = await isToken(given).then((works) => !works && WRONG_TOKEN, (error) => error.message);
  if (!problem) token.set(given);
  else if (token.get()) toast("That link did not work, so this browser keeps the token that it had.");
  else return askForToken(problem);
  navigate();
}

function askForToken(problem) {
  token.forget();
  visit?.abort();
  route = undefined;
  round++;
  $("#page").replaceChildren();
  $("#shell").hidden = true;
  $("dialog")?.close();
  $("#sign-in").hidden = false;
  $("#sign-in form").reset();
  $("#sign-in .error").textContent = problem;
  $("#sign-in input").focus();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
  $("#theme").textContent = `Theme: ${theme}`;
}

$("#theme").onclick = () => setTheme({ auto: "dark", dark: "light" }[localStorage.getItem("theme")] ?? "auto");
$("#sign-out").onclick = () => {
  sessionStorage.clear(); // the drafts
  askForToken("");
};
$("#sign-in form").onsubmit = (event) => {
  event.preventDefault();
  signIn(event.target.token.value);
};
addEventListener("unauthorized", () => askForToken(WRONG_TOKEN));
addEventListener("hashchange", navigate);
addEventListener("acted", reload);
document.addEventListener("visibilitychange", refresh);

setTheme(localStorage.getItem("theme") ?? "auto");
navigate();
