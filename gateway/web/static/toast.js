let timer;

export function toast(text, tone = "") {
  const element = document.querySelector("#toast");
  Object.assign(element, { textContent: text, className: tone, hidden: false });
  clearTimeout(timer);
  timer = setTimeout(() => (element.hidden = true), 6000);
}
