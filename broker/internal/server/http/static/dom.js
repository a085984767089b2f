// Builds elements, and brings the page up to date with them. A string only ever
// becomes a text node or an attribute's value, never markup.

const events = ['onclick', 'oninput', 'onchange', 'onsubmit', 'onkeydown', 'onpointermove', 'onpointerleave', 'onblur'];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (events.includes(name)) element[name] = value;
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...nodesOf(children));
  return element;
}

// Leaving out what is empty lets a page write `condition && element`.
const nodesOf = (children) => [children].flat(Infinity)
  .filter((child) => child || child === 0)
  .map((child) => (child instanceof Node ? child : document.createTextNode(child)));

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// patch gives parent these children. It keeps the nodes that it can, so a refresh
// loses no focus, selection or scroll position. A data-key ties a node to one thing.
export function patch(parent, children) {
  const wanted = nodesOf(children);
  const spare = Map.groupBy([...parent.childNodes], identity);
  const kept = wanted.map((node) => spare.get(identity(node))?.shift());
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  wanted.forEach((node, i) => {
    const placed = kept[i] ? update(kept[i], node) : node;
    if (placed === next) next = next.nextSibling;
    else parent.insertBefore(placed, next);
  });
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ''}`;

function update(node, wanted) {
  if (node instanceof Text) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return node;
  }
  // Once someone has used a control, it no longer follows its attributes by itself.
  for (const name of ['value', 'checked']) {
    if (node.getAttribute(name) !== wanted.getAttribute(name) && node[name] !== wanted[name]) node[name] = wanted[name];
  }
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  for (const name of events) node[name] = wanted[name];
  patch(node, [...wanted.childNodes]);
  return node;
}
