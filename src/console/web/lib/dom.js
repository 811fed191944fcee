// Describes elements as plain data, and brings the document into line with such a description.
//
// Elements that stay are changed in place, so that an update takes away no focus, selection or scroll position. A string
// only ever becomes a text node or an attribute, so nothing from a cluster can become markup.

const SVG_TAGS = new Set(["svg", "path", "circle"]);

/** Control characters, and those that hide or reorder text. Line feeds, tabs and the two joiners are left alone. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\u200b\u2028\u2029\u2060-\u2064\ufeff]/gu;

/** @type {WeakMap<Node, {identity: string, props: Record<string, unknown>}>} */
const known = new WeakMap();

/**
 * `tag` may have classes, as in `a.button`. Besides attributes and `on…` handlers, `props` may have:
 * - `key`, which tells an element from its siblings of the same tag;
 * - `memo`, which spares the children an update for as long as it stays the same;
 * - `after`, which is called with the element after each update.
 *
 * @param {string} tag
 * @param {Record<string, unknown>} props
 * @param {Content[]} children
 * @returns {View}
 */
export function h(tag, props = {}, ...children) {
  return { tag, props, children };
}

/**
 * @param {Element} parent
 * @param {Content} content
 */
export function patch(parent, content) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const identity = known.get(node)?.identity ?? "";
    if (!spare.get(identity)?.push(node)) spare.set(identity, [node]);
  }
  const wanted = flatten(content, []).map((view) => {
    const identity = typeof view === "string" ? "" : `${view.tag} ${view.props.key ?? ""}`;
    return { view, identity, node: spare.get(identity)?.pop() ?? create(view) };
  });
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  for (const { view, identity, node } of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (typeof view !== "string") update(/** @type {Element} */ (node), view, identity);
    else if (node.nodeValue !== view) node.nodeValue = view;
  }
}

/**
 * @param {Content} content
 * @param {(View | string)[]} found
 * @returns {(View | string)[]}
 */
function flatten(content, found) {
  if (Array.isArray(content)) for (const part of content) flatten(part, found);
  else if (typeof content === "function") flatten(content(), found);
  else if (typeof content === "string" || typeof content === "number") found.push(printable(String(content)));
  else if (content) found.push(content);
  return found;
}

/**
 * Shows such a character by its number, since it may be the very thing that a plan changes.
 *
 * @param {string} text
 */
function printable(text) {
  return text.replace(UNPRINTABLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * @param {View | string} view
 * @returns {ChildNode}
 */
function create(view) {
  if (typeof view === "string") return document.createTextNode(view);
  const [name = "div", ...classes] = view.tag.split(".");
  const element = SVG_TAGS.has(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  if (classes.length > 0) element.classList.add(...classes);
  return element;
}

/**
 * @param {Element} element
 * @param {View} view
 * @param {string} identity
 */
function update(element, { props, children }, identity) {
  const before = known.get(element)?.props ?? {};
  known.set(element, { identity, props });
  if (props.memo === undefined || props.memo !== before.memo) patch(element, children);
  for (const name of Object.keys({ ...before, ...props })) {
    if (props[name] !== before[name] || name === "value") setProp(element, name, props[name]);
  }
  if (typeof props.after === "function") props.after(element);
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {unknown} value
 */
function setProp(element, name, value) {
  if (name === "key" || name === "memo" || name === "after") return;
  if (name.startsWith("on") || name === "value") {
    // Setting a field's value moves its caret, even if the value is the same.
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value ?? null);
  } else if (name === "style") {
    // The page's policy forbids the attribute, and allows this.
    /** @type {HTMLElement} */ (element).style.cssText = String(value ?? "");
  } else if (value === undefined || value === null || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true ? "" : String(value));
  }
}
