import { get, post } from "../api.js";
import { h, show } from "../dom.js";
import { toast } from "../toast.js";

const KINDS = {
  text: ["Send a reminder", "Text", "Sent as it is, with no model."],
  prompt: ["Ask the agent", "Prompt", "The agent's answer is sent."],
  flow: ["Start a flow", "Flow", "The name of a file in flows/."],
  order: ["Carry out a standing order", "Order", "The name of a standing order."],
};
const TYPING_PAUSE_MS = 200;

/** The New job button, with its dialog. */
export function jobForm(saved) {
  const field = (label, control) => h("label", h("span", label), control);
  const input = (name, placeholder, required) => h("input", { name, placeholder, required, autocomplete: "off" });
  const preview = h("div.preview", { "aria-live": "polite" });
  const problem = h("p.error", { role: "alert" });
  const cancel = h("button", { type: "button" }, "Cancel");
  const add = h("button.primary", "Add job");
  const form = h(
    "form",
    h("h2", "New job"),
    field("When", input("at", "every weekday at 8:30", true)),
    preview,
    field("What", h("select", { name: "kind" }, Object.entries(KINDS).map(([value, [label]]) => h("option", { value }, label)))),
    field("Text", h("textarea", { name: "body", rows: 3, required: true })),
    h("div.pair", field("Send to", input("to", "Your main chat")), field("Time zone", input("tz", "The chat's own"))),
    field("Name", input("name", "Optional")),
    problem,
    h("div.ends", cancel, add),
  );
  const dialog = h("dialog", { "aria-label": "New job" }, form);
  const button = h("button.primary", "New job");
  const values = () => Object.fromEntries(new FormData(form));
  let timer;

  async function update() {
    const mine = timer;
    const { at, tz, to } = values();
    const shown = at.trim()
      ? await get("preview", { at: at.slice(0, 300), tz, to }).then(runs, (error) => h("p.error", error.message))
      : h("p.muted", "A phrase such as “in 20 min” or “friday 9am”, or a crontab line. The next runs appear here.");
    if (mine === timer) show(preview, shown);
  }

  form.oninput = () => {
    const { body } = form.elements;
    [, body.previousSibling.textContent, body.placeholder] = KINDS[values().kind];
    problem.textContent = "";
    clearTimeout(timer);
    timer = setTimeout(update, values().at ? TYPING_PAUSE_MS : 0);
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const { kind, body, ...rest } = values();
    add.disabled = true;
    try {
      toast((await post("jobs/add", { ...rest, [kind]: body })).receipt);
      dialog.close();
      form.reset();
      saved();
    } catch (error) {
      problem.textContent = error.message;
    }
    add.disabled = false;
  };
  cancel.onclick = () => dialog.close();
  button.onclick = () => {
    form.oninput();
    dialog.showModal();
  };
  return h("div", button, dialog);
}

function runs({ schedule, to, runs }) {
  const [first] = runs;
  return [h("strong", `${schedule}, to ${to}`), first !== schedule && h("ol", runs.map((run) => h("li", run)))];
}
