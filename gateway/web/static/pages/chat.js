// The socket is open only while this view can be seen. A receipt tells the gateway that a message
// is on the screen; without one, the message stays in the outbox.

import { chatSocket, get, post } from "../api.js";
import { h, prose } from "../dom.js";
import { moment, now } from "../format.js";
import { empty } from "../parts.js";
import { toast } from "../toast.js";

const RECONNECT_MS = 1500;

export const chat = {
  title: "Chat",
  summary: "Talk to the agent as its owner. This is the same chat as the terminal's.",
  icon: "M4 5h16v11H10l-4 4v-4H4z",
  open(page, signal) {
    const view = new ChatView();
    page.append(view.element);
    const follow = () => (document.hidden ? view.detach() : view.attach());
    document.addEventListener("visibilitychange", follow, { signal });
    signal.addEventListener("abort", () => view.detach());
    follow();
  },
};

const newKey = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

class ChatView {
  #log = h("div.log", { role: "log" });
  #input = h("textarea", { rows: 1, placeholder: "Message, or /help", "aria-label": "Message" });
  #send = h("button.primary", "Send");
  #shown = new Set();
  #draftKey = newKey(); // kept until the draft changes, so that sending again makes no double
  #attempt = 0;
  #socket;
  #timer;

  constructor() {
    const form = h("form", this.#input, this.#send);
    this.element = h("section.card.chat", this.#log, form);
    this.#input.oninput = () => (this.#draftKey = newKey());
    this.#input.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.#send.click();
    };
    form.onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
  }

  async attach() {
    this.detach();
    const attempt = this.#attempt;
    const again = () => (this.#timer = setTimeout(() => this.attach(), RECONNECT_MS));
    const history = await get("history").catch(() => null);
    if (attempt !== this.#attempt) return;
    if (!history) return again();
    this.#shown.clear();
    this.#log.replaceChildren(empty("Say hello", "Ask anything, or try ", h("code", "/remind in 10s stretch"), "."));
    history.rows.forEach((message) => this.#add(message));
    this.#send.disabled = false;
    this.#socket = chatSocket();
    this.#socket.onclose = again;
    this.#socket.onmessage = ({ data, target }) => {
      const message = JSON.parse(data);
      if (!this.#shown.has(message.key)) this.#add(message);
      target.send(new TextEncoder().encode(message.key));
    };
  }

  detach() {
    this.#attempt++;
    this.#send.disabled = true;
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
  }

  async #submit() {
    const [text, key] = [this.#input.value, this.#draftKey];
    if (!text.trim()) return;
    this.#input.value = "";
    if (await this.#say(text, key)) return;
    if (!this.#input.value) this.#draftKey = key;
    this.#input.value = text + this.#input.value;
  }

  async #say(text, key = newKey()) {
    const bubble = this.#add({ mine: true, text });
    try {
      return await post("chat/say", { key, text });
    } catch (error) {
      bubble.remove();
      toast(`Not sent. ${error.message}`, "bad");
    }
  }

  #add({ key, mine, text, tree, buttons = [], file, at = now() }) {
    const button = ({ label, command }) => Object.assign(h("button", label), { onclick: () => this.#say(command) });
    const bubble = h(
      mine ? "div.bubble.mine" : "div.bubble",
      { title: moment(at) },
      prose(tree ?? [text]),
      file && h("p", "File: ", h("code", file)),
      buttons.length > 0 && h("div.ends", buttons.map(button)),
    );
    this.#shown.add(key);
    this.#log.querySelector(".empty")?.remove();
    this.#log.append(bubble);
    this.#log.scrollTop = this.#log.scrollHeight;
    return bubble;
  }
}
