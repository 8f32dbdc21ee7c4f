// The token stays in this origin's storage. A cookie would also go to every other port of the host.

export const token = {
  get: () => localStorage.getItem("token"),
  set: (value) => localStorage.setItem("token", value.trim()),
  forget: () => localStorage.removeItem("token"),
};

/** The gateway answered, and said no. */
export class Refusal extends Error {}

const UNREACHABLE = "The gateway does not answer.";

async function call(path, options) {
  let response;
  try {
    const headers = { Authorization: `Bearer ${token.get()}` };
    response = await fetch(`api/${path}`, { ...options, headers, signal: AbortSignal.timeout(15_000) });
  } catch {
    throw new Error(UNREACHABLE);
  }
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  if (response.status === 413) throw new Refusal("That is over the limit of 1 MB.");
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw body.error ? new Refusal(body.error) : new Error(UNREACHABLE);
  return body;
}

export const get = (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`);
export const post = (path, fields = {}) => call(path, { method: "POST", body: JSON.stringify(fields) });

export function chatSocket() {
  const bytes = new TextEncoder().encode(token.get());
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  const url = new URL("api/chat", location).href.replace(/^http/, "ws");
  return new WebSocket(url, ["dashboard", `token.${hex}`]);
}
