// Signing in, routing, and keeping the open page fresh.

import { Refusal, get, post, token } from "./api.js";
import { h, show, svg } from "./dom.js";
import { compact, setClock } from "./format.js";
import { chat } from "./pages/chat.js";
import { commitments } from "./pages/commitments.js";
import { deliveries } from "./pages/deliveries.js";
import { flows } from "./pages/flows.js";
import { jobs } from "./pages/jobs.js";
import { overview } from "./pages/overview.js";
import { requests } from "./pages/requests.js";
import { tasks } from "./pages/tasks.js";
import { timeline } from "./pages/timeline.js";
import { usage } from "./pages/usage.js";
import { empty } from "./parts.js";
import { toast } from "./toast.js";

// A page has a title, a summary and an icon. It either loads data and draws it, over and over, or
// has `open`, which takes over the page until its signal aborts.
const PAGES = { overview, chat, timeline, jobs, tasks, flows, commitments, requests, deliveries, usage };
const REFRESH_MS = 1500;

const $ = (selector) => document.querySelector(selector);
let route, visit, timer;
let round = 0;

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
    token.set(new URLSearchParams(location.hash.slice(1)).get("token"));
    history.replaceState(null, "", "#/overview");
  }
  if (!token.get()) return askForToken("");
  const before = route;
  route = readRoute();
  $("#sign-in").hidden = true;
  $("#shell").hidden = false;
  if (before?.name !== route.name || before.id !== route.id) enter(PAGES[route.name]);
  refresh();
}

function enter(page) {
  visit?.abort();
  visit = new AbortController();
  const subtitle = h("p.muted", route.id ? h("a", { href: `#/${route.name}` }, `← All ${route.name}`) : page.summary);
  document.title = `${page.title} · Gateway`;
  $("main > header").replaceChildren(h("div", h("h1", page.title), subtitle));
  if (page.tool && !route.id) $("main > header").append(page.tool(refresh));
  $("#page").replaceChildren();
  scrollTo(0, 0);
  page.open?.($("#page"), visit.signal);
}

async function refresh() {
  clearTimeout(timer);
  if (document.hidden || !route) return;
  const mine = ++round;
  const page = PAGES[route.name];
  const draw = (route.id && page.detail) || page.draw;
  const load = () => (route.id && page.detail ? get(`${route.name}/${route.id}`) : get(route.name, route.query));
  const [status, data] = await Promise.allSettled([get("status"), draw && (page.load ?? load)()]);
  if (mine !== round) return;
  timer = setTimeout(refresh, REFRESH_MS);
  $("#offline").hidden = !status.reason;
  if (status.reason) return show($("#offline"), `${status.reason.message} Trying again…`);
  setClock(status.value.now);
  show($("nav"), Object.entries(PAGES).map(([name, page]) => link(name, page, status.value)));
  if (data.value) show($("#page"), draw(data.value, route, status.value));
  else if (data.reason) {
    show($("#page"), empty(data.reason instanceof Refusal ? "Nothing to show" : "This page failed to load", data.reason.message));
  }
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

function askForToken(problem) {
  token.forget();
  visit?.abort();
  route = undefined;
  round++;
  $("#page").replaceChildren();
  $("#shell").hidden = true;
  $("dialog")?.close();
  $("#sign-in").hidden = false;
  $("#sign-in").reset();
  $("#sign-in .error").textContent = problem;
}

async function press({ target, detail }) {
  const button = target.closest("button[data-post]");
  // The second half of a double click could land on the row that has just moved up.
  if (!button || detail > 1) return;
  const { post: path, done, ask, code } = button.dataset;
  if (ask && !confirm(ask)) return;
  try {
    toast((await post(path, { code })).receipt ?? done);
  } catch (error) {
    toast(error.message, "bad");
  }
  refresh();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
  $("#theme").textContent = `Theme: ${theme}`;
}

$("#theme").onclick = () => setTheme({ auto: "dark", dark: "light" }[localStorage.getItem("theme")] ?? "auto");
$("#sign-out").onclick = () => askForToken("");
$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  const given = event.target.token.value.trim();
  if (/[^ -~]/.test(given)) return askForToken("That is not this gateway's token.");
  token.set(given);
  navigate();
};
addEventListener("unauthorized", () => askForToken("That is not this gateway's token."));
addEventListener("hashchange", navigate);
addEventListener("click", press);
document.addEventListener("visibilitychange", refresh);

setTheme(localStorage.getItem("theme") ?? "auto");
navigate();
