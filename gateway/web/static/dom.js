// Elements are only ever built here, and a string only ever becomes a text node.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value || value === 0) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** `h("a.quiet", {href}, "text")`. The attributes are optional; false children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return fill(document.createElement(tag), { class: classes.join(" "), ...attributes }, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace only what differs, so that an update keeps focus, selection and scrolling. */
export function show(parent, ...children) {
  patch(parent, h("div", children));
}

function patch(shown, wanted) {
  const before = [...shown.childNodes];
  const after = [...wanted.childNodes];
  after.forEach((node, index) => {
    const old = before[index];
    if (!old) shown.append(node);
    else if (!old.cloneNode().isEqualNode(node.cloneNode())) old.replaceWith(node);
    else if (!old.isEqualNode(node)) patch(old, node);
  });
  before.slice(after.length).forEach((node) => node.remove());
}

const TAGS = new Set("p strong em s code pre blockquote ul ol li hr table thead tbody tr th td".split(" "));

/** The server's tree of parsed Markdown. */
export function prose(tree) {
  return h("div.prose", tree.map(marked));
}

function marked(node) {
  if (typeof node === "string") return node;
  const children = node.children.map(marked);
  if (node.tag === "a" && /^https?:\/\//i.test(node.href)) {
    return h("a", { href: node.href, title: node.href, target: "_blank", rel: "noreferrer" }, children);
  }
  if (/^h\d$/.test(node.tag)) return h("h3", children);
  return h(TAGS.has(node.tag) ? node.tag : "span", { start: node.start }, children);
}
