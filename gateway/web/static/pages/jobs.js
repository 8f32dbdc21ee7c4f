import { h } from "../dom.js";
import { action, badge, card, empty, facts, more, row, rows, story, tabs, when } from "../parts.js";
import { jobForm } from "./job-form.js";
import { kindOf } from "./timeline.js";

export const jobs = {
  title: "Jobs",
  summary: "Reminders, agent turns and flows that run on a schedule.",
  icon: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2",
  tool: jobForm,
  draw: (page, route) => [
    tabs(route, { Current: "", "With ended": "all=1" }),
    card(null, null, page.rows.length ? rows(page.rows.map(jobRow)) : empty("No jobs yet", "Choose New job, or just ask the agent to remind you of something.")),
    more(route, page),
  ],
  detail: (job) => [
    card(null, null, rows(jobRow(job))),
    card(`Its ${kindOf(job.kind)}`, null, h("pre.body", job[job.kind])),
    card("What has happened", null, story(job.why.timeline)),
  ],
};

function jobRow(job) {
  const act = (label, verb, done, rest) => action(label, `jobs/${job.id}/${verb}`, { done: `${done} job ${job.id}.`, ...rest });
  return row(
    [h("a", { href: `#/jobs/${job.id}` }, job.title), job.status !== "active" && badge(job.status)],
    [
      facts(`#${job.id}`, kindOf(job.kind), job.schedule, job.webhook ? "to a webhook" : job.to, job.next_run && ["next ", when(job.next_run)]),
      job.reason && h("p.error", job.reason),
    ],
    job.status !== "removed" && [
      act("Run now", "run", "Started"),
      job.status === "active" && act("Pause", "pause", "Paused"),
      job.status === "paused" && act("Resume", "resume", "Resumed"),
      act("Remove", "remove", "Removed", { ask: `Remove "${job.title}"?`, style: "danger" }),
    ],
  );
}
