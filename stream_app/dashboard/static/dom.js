// Strings only ever become text nodes here, so nothing in a post can become markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const drawn = new WeakMap();

/** Redraw only for new data, so that polling takes away no focus, selection or scroll position. */
export function draw(node, data, render) {
  const signature = JSON.stringify(data);
  if (drawn.get(node) === signature) return false;
  drawn.set(node, signature);
  node.replaceChildren(...[render(data)].flat().filter(Boolean));
  return true;
}

/** As `draw`, row by row: the rows that stay are not touched. */
export function drawRows(list, items, render) {
  const signatures = items.map((item) => JSON.stringify(item));
  const wanted = new Set(signatures);
  for (const row of [...list.children]) if (!wanted.has(drawn.get(row))) row.remove();
  const kept = new Map([...list.children].map((row) => [drawn.get(row), row]));
  let next = list.firstChild;
  for (const [place, signature] of signatures.entries()) {
    const row = kept.get(signature) ?? render(items[place]);
    drawn.set(row, signature);
    if (row === next) next = next.nextSibling;
    else list.insertBefore(row, next);
  }
}

export function press(group, value) {
  for (const button of group.children) button.setAttribute("aria-pressed", button.value === value);
}

let fading;

export function toast(content, failed = false) {
  const node = byId("toast");
  node.replaceChildren(html("div", { class: failed ? "failed" : null }, content));
  clearTimeout(fading);
  fading = setTimeout(() => node.replaceChildren(), failed ? 15000 : 6000);
}
