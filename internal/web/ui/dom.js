// Strings only ever become text nodes here, so no name or log can become markup.

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

const svgTags = new Set(["svg", "path"]);
const handlers = ["onclick", "oninput", "onchange", "onpointermove", "onpointerleave"];

/**
 * Makes an element.
 * @param {string} selector a tag and its classes, such as "td.number"
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = /** @type {HTMLElement} */ (
    svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag)
  );
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value !== false && value != null) set(element, name, String(value));
  }
  append(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child !== false && child != null) parent.append(child instanceof Node ? child : String(child));
}

/** @param {HTMLElement} element @param {string} name @param {string} value */
function set(element, name, value) {
  // The content security policy forbids the style attribute, but not the property.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * Makes an element on the page equal to a fresh one, touching only what differs,
 * so that focus, scroll, selection and typed text survive.
 * @param {HTMLElement} shown @param {HTMLElement} fresh
 */
export function patch(shown, fresh) {
  for (const name of shown.getAttributeNames()) {
    const setByPointing = name === "title" && fresh.onpointermove;
    if (!fresh.hasAttribute(name) && !setByPointing) shown.removeAttribute(name);
  }
  for (const name of fresh.getAttributeNames()) {
    const wanted = fresh.getAttribute(name) ?? "";
    if (shown.getAttribute(name) !== wanted) set(shown, name, wanted);
  }
  for (const name of handlers) {
    if (Reflect.get(shown, name) !== Reflect.get(fresh, name)) Reflect.set(shown, name, Reflect.get(fresh, name));
  }
  patchChildren(shown, fresh);
  if (shown instanceof HTMLInputElement && !shown.matches(shown.type === "range" ? ":active" : ":focus")) {
    shown.value = fresh.getAttribute("value") ?? "";
  }
}

/** Children match by tag and data-key, and otherwise in order. @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/** @param {HTMLElement} shown @param {HTMLElement} fresh */
function patchChildren(shown, fresh) {
  if (!shown.firstChild && !fresh.firstChild) return;
  const spare = Map.groupBy([...shown.childNodes], identity);
  const pairs = [...fresh.childNodes].map((child) => ({ child, old: spare.get(identity(child))?.shift() }));
  for (const old of [...spare.values()].flat()) old.remove();
  let next = shown.firstChild;
  for (const { child, old } of pairs) {
    if (old === next) next = old.nextSibling;
    else shown.insertBefore(old ?? child, next);
    if (old instanceof Element) patch(/** @type {HTMLElement} */ (old), /** @type {HTMLElement} */ (child));
    else if (old && old.nodeValue !== child.nodeValue) old.nodeValue = child.nodeValue;
  }
}
