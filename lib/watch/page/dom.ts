/** Builds elements in which every string is text, and brings the page in line with them. */

export type DomChild = Node | string | false | undefined | DomChild[];
type Attributes = Record<string, string | number | false | undefined>;

/** `name` is a tag with its classes, as in `p.dim`. */
export function el(name: string, attributes: Attributes = {}, ...children: DomChild[]): HTMLElement {
  const [tag = 'div', ...classes] = name.split('.');
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(' ').trim();
  for (const [key, value] of Object.entries(attributes))
    if (value !== false && value !== undefined) element.setAttribute(key, String(value));
  element.append(...nodesIn(children));
  return element;
}

function nodesIn(child: DomChild): Node[] {
  if (Array.isArray(child)) return child.flatMap(nodesIn);
  if (!child) return [];
  return [typeof child === 'string' ? document.createTextNode(child) : child];
}

const keyOf = (node: Node): string => `${node.nodeName} ${(node as HTMLElement).dataset?.key ?? ''}`;

/**
 * Changes only what differs, so that focus, selected text and loaded pictures stay. An element with a `data-key` is
 * never reused for another key.
 */
export function patchChildren(parent: Node, ...children: DomChild[]): void {
  const spare = [...parent.childNodes];
  const wanted = nodesIn(children).map((fresh) => {
    const index = spare.findIndex((old) => keyOf(old) === keyOf(fresh));
    const [old] = index < 0 ? [] : spare.splice(index, 1);
    if (old) patchNode(old, fresh);
    return old ?? fresh;
  });
  for (const old of spare) old.remove();
  for (const [index, node] of wanted.entries())
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
}

function patchNode(old: Node, fresh: Node): void {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // A picture's `src` is set by `loadPictures`.
  for (const name of old.getAttributeNames())
    if (name !== 'src' && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  patchChildren(old, [...fresh.childNodes]);
}

const loading = new WeakSet<HTMLImageElement>();

/**
 * Fetches each `data-src` that is new, or that failed, and shows it once it is whole. An element that is given `src` as it
 * is built would fetch its picture at every redraw, and would show a broken one if the server had a newer by then.
 */
export function loadPictures(): void {
  for (const image of document.querySelectorAll<HTMLImageElement>('img[data-src]')) {
    const address = image.dataset.src as string;
    if (loading.has(image) || image.getAttribute('src') === address) continue;
    loading.add(image);
    void load(image, address).finally(() => loading.delete(image));
  }
}

async function load(image: HTMLImageElement, address: string): Promise<void> {
  const next = new Image();
  next.src = address;
  // A picture that fails is asked for again at the next redraw.
  const isWhole = await new Promise((resolve) => {
    next.onload = () => resolve(true);
    next.onerror = () => resolve(false);
  });
  if (!isWhole) return;
  // Pictures are never cached, so giving the old element this address could fetch it a second time.
  for (const { name, value } of image.attributes) if (name !== 'src') next.setAttribute(name, value);
  image.replaceWith(next);
}
